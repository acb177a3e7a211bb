"""Makes the engine halve every graph that it can, however small."""

from contextlib import contextmanager
from unittest import mock

from rlcli.engine import halves, program


@contextmanager
def halving_everything():
    """Gives a mock that is called for each graph that was halved."""
    with (
        mock.patch.multiple(program, _WORTH_HALVING=1, _MOST_IN_SEQUENCE=9),
        mock.patch.object(halves, "_LEAST_ROWS", 2),
        mock.patch.object(program, "_side_by_side", wraps=program._side_by_side) as halved,
    ):
        yield halved
