"""Pictures and points for the image examples' tests and benchmark."""

import cv2
import numpy as np

from tests.support.build import ROOT
from tests.support.elements import Array

PHOTO = ROOT / "examples" / "data" / "photo" / "cat.png"


def photo(width: int = 451, height: int = 300) -> Array:
    """In OpenCV's order of channels."""
    pixels = cv2.imread(str(PHOTO))
    assert pixels is not None
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_CUBIC)


def grey_photo(width: int = 451, height: int = 300) -> Array:
    return cv2.cvtColor(photo(width, height), cv2.COLOR_BGR2GRAY)


def white_where(condition: Array) -> Array:
    return np.asarray(255 * condition, "u1")


def noise(width: int, height: int, share: float, seed: int = 0) -> Array:
    return white_where(np.random.default_rng(seed).random((height, width)) < share)


def margins(width: int, height: int) -> Array:
    """Each pixel's distance from the frame."""
    y, x = np.ogrid[:height, :width]
    return np.asarray(np.minimum(np.minimum(y, height - 1 - y), np.minimum(x, width - 1 - x)))


def rings(width: int, height: int, thickness: int = 1) -> Array:
    return white_where(margins(width, height) // thickness % 2 == 0)


def spiral(width: int, height: int) -> Array:
    """One line, a pixel wide, that fills the picture: each ring is cut, and led to the next."""
    picture = rings(width, height)
    turns = np.arange(min(width, height) // 2 - 1)
    picture[turns + 1, turns] ^= 255
    return picture


def drawn(*rows: str) -> Array:
    return white_where(np.array([list(row) for row in rows]) == "#")


def blobs(count: int, clusters: int, seed: int = 0) -> Array:
    """Gaussian clusters of deviation 1, some of which touch, with a tenth of the points between."""
    random, side = np.random.default_rng(seed), 10 * clusters**0.5
    centres = random.uniform(0, side, (clusters, 2))
    points = centres[random.integers(clusters, size=count)] + random.normal(size=(count, 2))
    points[::10] = random.uniform(0, side, points[::10].shape)
    return np.asarray(points)
