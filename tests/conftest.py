import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from rlcli import registry

# Test processes share the cores, and idle threads spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A background job inherits an ignored SIGINT, which tests of Ctrl-C need.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support.commands")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path_factory, monkeypatch):
    """Each test works in a folder that holds toys.py, as a user who has trusted and registered nothing yet."""
    for catalog in registry.CATALOGS.values():
        monkeypatch.setattr(catalog, "registered", {})
    folder = tmp_path_factory.mktemp("work")
    shutil.copy(Path(__file__).parent / "support" / "toys.py", folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr("rlcli_plugins.gcl.demonstrator._STEPS", 20)
    monkeypatch.setattr("rlcli.runs.preparation.experts_folder", lambda: folder / "experts")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
