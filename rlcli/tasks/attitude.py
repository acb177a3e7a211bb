"""Unit quaternions (w, x, y, z) from a body's axes to the world's, one in each column."""

import numpy as np

# The product of each pair of 1, i, j and k, as a signed place among them, from 1.
_TABLE = np.array([[1, 2, 3, 4], [2, -1, 4, -3], [3, -4, -1, 2], [4, 3, -2, -1]])
_PRODUCT = np.sign(_TABLE) * (np.abs(_TABLE) == np.arange(1, 5)[:, None, None]).astype(float)
CONJUGATE = np.array([[1.0], [-1], [-1], [-1]])
_ROTATION = np.einsum("ikb,kaj,b->ijab", _PRODUCT, _PRODUCT, CONJUGATE[:, 0])[1:, 1:].reshape(9, 16)


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, None] * second).reshape(16, -1)


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _PRODUCT.reshape(4, 16) @ _pairs(first, second)


def matrices(attitude: np.ndarray) -> np.ndarray:
    """Indexed by the world's axis, the body's axis and the column."""
    return (_ROTATION @ _pairs(attitude, attitude)).reshape(3, 3, -1)


def turned(attitude: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """After a small turn about the body's own axes."""
    cosine = 1 - (angles * angles).sum(0, keepdims=True) / 12
    moved = product(attitude, np.concatenate([cosine, angles / 2]))
    return moved / np.sqrt((moved * moved).sum(0))


def turn_between(attitude: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The small turn, about the body's own axes, that leads to the other."""
    return 2 * product(CONJUGATE * attitude, other)[1:]
