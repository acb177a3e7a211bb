"""The functions that Python programs call, and that the commands are built on."""

from rlcli.api.sharing import import_zoo, pack, report, reproduce
from rlcli.api.training import resume, sweep, train
from rlcli.api.using import evaluate, export, load, load_reward, record

__all__ = [
    "evaluate",
    "export",
    "import_zoo",
    "load",
    "load_reward",
    "pack",
    "record",
    "report",
    "reproduce",
    "resume",
    "sweep",
    "train",
]
