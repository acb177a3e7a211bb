"""Draws the learned costs of both levels, with the planned path."""

from typing import Any

import numpy as np

from rlcli.plugin import walking


def draw_costs(figure: Any, plan: walking.Plan) -> None:
    grid, scene, cost = plan.grid, plan.grid.scene, plan.cost
    cells = np.indices(scene.heights.shape[::-1]).T
    # With the other feet level with it, and at its aim.
    ground = cost(cells, scene.heights[..., None], np.zeros(scene.heights.shape))
    body, path = plan.body_costs.reshape(grid.shape).T, plan.body_path(scene)
    panels = {
        "height (m)": (cells * scene.cell_size, scene.heights, "gray"),
        "learned cost of a foothold": (cells * scene.cell_size, ground, "magma_r"),
        "learned cost of the body": (grid.points.reshape(*grid.shape, 2).swapaxes(0, 1), body, "magma_r"),
    }
    figure.set_size_inches(13, 4)
    for axes, (title, (points, values, colours)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        mesh = axes.pcolormesh(points[..., 0], points[..., 1], values, cmap=colours, rasterized=True)
        figure.colorbar(mesh, ax=axes, location="bottom", shrink=0.8)
        axes.plot(*path.T, color="tab:blue", linewidth=2)
        axes.plot(*scene.goal, "o", color="tab:green")
        axes.set(title=title, aspect="equal", xlim=(0, scene.corner[0]), ylim=(0, scene.corner[1]))
