"""The `rlcli` command."""

import atexit
import gc
import sys
from collections.abc import Callable
from importlib import metadata
from typing import Annotated

import typer

from rlcli.cli import catalog, check, doctor, share, sweep, train, use, verify
from rlcli.cli.failures import guarded

app = typer.Typer(
    help="Reinforcement learning for robotics, from one YAML recipe. Start with: rlcli train cartpole-ppo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "check": check.check,
    "eval": use.evaluate,
    "record": use.record,
    "export": use.export,
    "report": share.report,
    "pack": share.pack,
    "reproduce": share.reproduce,
    "sweep": sweep.sweep,
    "verify": verify.verify,
    "import-zoo": share.import_zoo,
    "new": catalog.new,
    "list": catalog.list_components,
    "schema": catalog.schema,
    "doctor": doctor.doctor,
}
for name, command in _COMMANDS.items():
    app.command(name)(guarded(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rlcli {metadata.version('rlcli')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # A terminal or a log that is not UTF-8 must not turn a finished run into a crash.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Searching torch's many lasting objects for cycles, during its import and at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="rlcli")
