"""Reads a picture as the policy's camera would have given it."""

from typing import Any

import numpy as np
from PIL import Image, ImageOps


def image_part(observations: Any) -> tuple[str, Any]:
    return next((key, part) for key, part in observations.parts.items() if part.is_image)


def read_picture(file: str, part: Any) -> np.ndarray:
    """A batch of one. Raises ValueError with a message for the user."""
    channels, height, width = part.shape
    try:
        with Image.open(file) as opened:
            mode, picture = opened.mode, ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file} cannot be read as a picture: {getattr(error, 'strerror', None) or error}.") from None
    if mode[0] in "IF" or (channels == 3 and mode in ("1", "L", "LA")):
        raise ValueError("is grey, or has more than 8 bits. Save it as the camera gives it.")
    if np.asarray(picture)[..., 3].min() < 255:
        raise ValueError("is partly transparent, and a camera's picture never is. Save it with its background.")
    picture = picture.convert("RGB" if channels == 3 else "L")
    if abs(picture.width * height / (picture.height * width) - 1) > 0.02:
        raise ValueError(
            f"is {picture.width} x {picture.height} pixels, which is not the camera's shape of {width} x {height}."
        )
    return (
        np.atleast_3d(np.asarray(picture.resize((width, height), Image.Resampling.BOX))).transpose(2, 0, 1)[None].copy()
    )
