"""Which files the settings name."""

import os
import re
from pathlib import Path

from rlcli.errors import SettingError
from rlcli.recipe.demonstrations import DemonstrationSettings

FORMATS = {".npz": "npz", ".hdf5": "HDF5", ".h5": "HDF5", ".hdf": "HDF5", ".csv": "CSV", ".tsv": "CSV", ".txt": "CSV"}
_MINARI_FILE = Path("data", "main_data.hdf5")


def natural_order(name: str) -> list[str | int]:
    """Puts `demo_2` before `demo_10`."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", name.casefold()))]


def source_key(settings: DemonstrationSettings) -> str:
    return "path" if settings.minari is None else "minari"


def source_path(settings: DemonstrationSettings) -> Path:
    if settings.minari is None:
        return Path(str(settings.path))
    if Path(settings.minari).is_dir():
        return Path(settings.minari).absolute()
    return Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari/datasets"), settings.minari).absolute()


def source_files(settings: DemonstrationSettings) -> list[Path]:
    """Every file that is read, in order. They are all of one format."""
    key = source_key(settings)
    try:
        path = source_path(settings)
        if not path.exists():
            fix = f" Fetch it with `minari download {settings.minari}`, or give its folder." if key == "minari" else ""
            raise SettingError(key, f"{path} does not exist.{fix}")
        if path.is_dir():
            return _in_folder(key, path)
    except OSError as error:
        raise SettingError(key, f"{error.filename} cannot be read: {error.strerror}.") from None
    if not path.is_file() or path.suffix.lower() not in FORMATS:
        raise SettingError(key, f"{path} must be a folder, or a file whose name ends in {', '.join(FORMATS)}.")
    return [path]


def _in_folder(key: str, folder: Path) -> list[Path]:
    if (folder / _MINARI_FILE).is_file():
        return [folder / _MINARI_FILE]
    # A .txt file among others is far more often a note than a log.
    suffixes = FORMATS.keys() - {".txt"}
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    files = [path for path in visible if path.suffix.lower() in suffixes and path.is_file() and key == "path"]
    if not files:
        if any(any(folder.glob(f"{depth}*.{kind}")) for depth in ("", "data/*/") for kind in ("arrow", "parquet")):
            raise SettingError(
                key, f"{folder} is in Arrow storage, which rlcli does not read. Save its episodes as HDF5 or .npz."
            )
        wanted = f"{_MINARI_FILE}, so it is no Minari data set" if key == "minari" else ".npz, HDF5 or CSV file"
        raise SettingError(key, f"{folder} holds no {wanted}.")
    files.sort(key=lambda path: (natural_order(path.name), path.name))
    examples = {FORMATS[path.suffix.lower()]: path.name for path in reversed(files)}
    if len(examples) > 1:
        raise SettingError(key, f"{folder} mixes formats: {' and '.join(examples.values())}. Keep one in it.")
    return files
