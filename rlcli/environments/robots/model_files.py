"""Finds and opens a model's files."""

import os
from pathlib import Path

import mujoco

from rlcli.errors import SettingError, suggest

_PACKAGE = "package://"
_BUNDLED = Path(__file__).with_name("models")


def find_model(written: str) -> Path:
    """A recipe's own files have been made absolute, so any other name is that of a bundled model."""
    bundled = {path.name: path for path in _BUNDLED.glob("*.xml")}
    if os.path.isfile(path := bundled.get(written.lower(), Path(written))):  # noqa: PTH113 (false for any unusable name)
        return path
    hint = f" The bundled models are: {', '.join(sorted(bundled))}."
    if path.is_absolute() and os.path.isdir(folder := path if os.path.isdir(path) else path.parent):  # noqa: PTH112
        hint = suggest(path.name, [file.name for file in folder.glob("*.xml")])
    raise SettingError("model", f"there is no file {written}.{hint}")


def files_of(model: Path) -> list[Path]:
    """The model, and all that it includes or refers to."""
    # First, since listing the dependencies of a file that includes itself would crash.
    spec = open_model(model)
    named = list(mujoco.mju_getXMLDependencies(str(model)))
    # That list lacks a URDF's meshes, and those whose folder is named in another of the files.
    for folder, assets in (
        (spec.meshdir, [*spec.meshes, *spec.hfields, *spec.skins]),
        (spec.texturedir, spec.textures),
    ):
        for file in filter(None, (name for each in assets for name in (each.file, *getattr(each, "cubefiles", ())))):
            named.append(model.parent / folder / (Path(file).name if spec.strippath else file))
    paths = {model, *(Path(os.path.normpath(name)) for name in named)}
    return sorted(filter(os.path.isfile, paths))


def is_urdf(path: Path) -> bool:
    return path.suffix.lower() == ".urdf"


def open_model(path: Path) -> mujoco.MjSpec:
    try:
        spec = mujoco.MjSpec.from_file(str(path))
    except (ValueError, mujoco.FatalError) as error:
        raise _broken(path, error) from None
    if is_urdf(path):
        # So that each link keeps its name. A URDF has no armature, and needs its damping integrated implicitly.
        spec.compiler.fusestatic, spec.option.integrator = False, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for mesh in (mesh for mesh in spec.meshes if mesh.file.startswith(_PACKAGE)):
            mesh.file = _in_package(mesh.file, path.parent / spec.meshdir)
    return spec


def _in_package(address: str, folder: Path) -> str:
    """A ROS package's file, looked for in the folder and those just above it, with or without the package's name."""
    parts = Path(address.removeprefix(_PACKAGE)).parts
    places = (Path(*[".."] * levels, *parts[start:]) for start in (0, 1) for levels in range(4))
    return next((place.as_posix() for place in places if os.path.isfile(folder / place)), address)  # noqa: PTH113


def compile_model(spec: mujoco.MjSpec, path: Path) -> mujoco.MjModel:
    try:
        return spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise _broken(path, error) from None


def _broken(path: Path, error: Exception) -> SettingError:
    return SettingError("model", f"MuJoCo cannot load {path}: {' '.join(str(error).split())}")
