"""Makes a report, and writes it in the form that a file's suffix names."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from rlcli import files
from rlcli.errors import InputError, suggest
from rlcli.experiments.folders import runs_in
from rlcli.recipe.axes import Axis
from rlcli.reports import tables
from rlcli.reports.reading import pools_of
from rlcli.reports.report import Report
from rlcli.runs.folder import Run
from rlcli.runs.observer import Observer
from rlcli.runs.opening import opened

_TABLES = {".csv": tables.as_csv, ".md": tables.as_markdown, ".tex": tables.as_latex}
_FIGURES = (".pdf", ".svg", ".png")


def _runs(paths: Sequence[Path], unpacked: ExitStack) -> Iterator[tuple[Path, str]]:
    seen: set[Path] = set()
    for path in paths:
        local = unpacked.enter_context(opened(path))
        if not (found := list(runs_in(local))):
            # It says what the path is instead.
            Run.open(local)
        for run in found:
            if run.resolve() not in seen:
                seen.add(run.resolve())
                yield run, str(path / run.relative_to(local))


def report(
    paths: Sequence[Path],
    out: Path | None,
    figure: str | None,
    film: bool,
    axes: Sequence[Axis],
    force: bool,
    trust_code: bool,
    observer: Observer,
) -> Report:
    suffix = out.suffix.lower() if out else ""
    if (film or axes) and suffix != ".html":
        raise InputError("--video and --map add to a page. Name one with --out FILE.html.")
    if figure and suffix not in _FIGURES:
        raise InputError(f"--figure chooses a plot. Name its file with --out, ending in {' or '.join(_FIGURES)}.")
    if out:
        files.prepare_output(out, [".html", *_TABLES, *_FIGURES], force)
    with ExitStack() as unpacked:
        pools, left_out = pools_of(_runs(paths, unpacked))
        if not pools:
            raise InputError("No run is finished.", *(f"{x.run}: {x.status}. {x.detail}".strip() for x in left_out))
        made = Report(pools, left_out)
        if out and suffix in _TABLES:
            files.write_text(out, _TABLES[suffix](made))
        elif out and suffix in _FIGURES:
            _write_figure(made, (figure or "steps").lower(), out)
        elif out:
            from rlcli.reports import media, page

            played = media.played(made, film, axes, trust_code, observer) if film or axes else []
            files.write_text(out, page.as_page(made, played + media.found_in_runs(made, observer)))
    return made


def _write_figure(made: Report, kind: str, out: Path) -> None:
    from rlcli.reports.figures import KINDS, Plots, draw

    if kind not in KINDS:
        raise InputError(f"--figure: there is none called {kind}.{suggest(kind, KINDS)}")
    with files.replacing(out) as temporary:
        draw(Plots(made).drawings(kind), temporary, out.suffix.lower().removeprefix("."))
