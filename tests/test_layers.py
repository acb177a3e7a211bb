import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = [
    "cli",
    "api",
    "reports",
    "experiments",
    "zoo",
    "plugin",
    "runs",
    "compiler",
    "policies",
    "rewards",
    "algorithms",
    "engine",
    "demonstrations",
    "environments",
    "video",
    "recipe",
    "tasks",
]


# A recipe's models hold components, and so name their torch-free base classes.
BASES = {"rlcli.algorithms.settings.AlgorithmSettings"}
BASES |= {"rlcli.rewards.settings.RewardSettings", "rlcli.rewards.settings.validate_reward"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_downwards():
    for rank, layer in enumerate(LAYERS):
        paths = [*ROOT.glob(f"rlcli/{layer}/**/*.py"), *ROOT.glob(f"rlcli/{layer}.py")]
        assert paths
        above = [f"rlcli.{name}." for name in LAYERS[:rank]] + ["rlcli_plugins."] + ["rich.", "typer."] * (rank > 0)
        for path in paths:
            wrong = {name for name in imported(path) if f"{name}.".startswith(tuple(above))}
            assert wrong <= BASES, path


def test_plugins_use_only_the_public_api():
    names = {name for path in ROOT.glob("plugins/**/*.py") for name in imported(path) if name.startswith("rlcli.")}
    assert names and all(name.startswith("rlcli.plugin.") for name in names)
