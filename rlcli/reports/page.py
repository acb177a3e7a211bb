"""A report as one HTML page, which holds no script and asks nothing of the network."""

import io
from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from rlcli.reports import tables
from rlcli.reports.figures import COLOURS, KINDS, Drawing, Plots, draw
from rlcli.reports.media import TYPES, Medium
from rlcli.reports.report import Report


def _plotted(title: str, drawing: Drawing) -> Medium:
    draw({title: drawing}, content := io.BytesIO(), "svg")
    return Medium(title, TYPES[".svg"], content.getvalue())


def as_page(report: Report, media: list[Medium]) -> str:
    plots = Plots(report)
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters["source"] = lambda medium: f"data:{medium.type};base64,{b64encode(medium.content).decode()}"
    return jinja.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        report=report,
        tables=tables,
        plots={kind: [_plotted(*item) for item in plots.drawings(kind).items()] for kind in KINDS},
        media=media,
        runs=sum(len(pool.entries) for pool in report.pools),
        most_plotted=len(COLOURS) * any(len(pools) > len(COLOURS) for pools in report.tasks.values()),
    )
