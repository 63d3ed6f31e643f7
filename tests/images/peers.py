"""What OpenCV and scikit-learn give, in the form of the image examples' results."""

import cv2
import numpy as np
from sklearn.cluster import DBSCAN

from tests.support.elements import Array

# A contour's first point, and its depth among the contours around it.
Name = tuple[int, int, int]
# Each contour's parent, and the bytes of its points.
Contours = dict[Name, tuple[Name | None, bytes]]


def prepared(
    bgr: Array, size: tuple[int, int], crop: tuple[int, int, int, int], blur: int, channels: int
) -> Array:
    left, top, width, height = crop
    cropped = cv2.resize(bgr, size)[top : top + height, left : left + width]
    blurred = cv2.GaussianBlur(cropped, (blur, blur), 0) if blur > 1 else cropped
    conversion = cv2.COLOR_BGR2GRAY if channels == 1 else cv2.COLOR_BGR2RGB
    return cv2.cvtColor(blurred, conversion).reshape(height, width, channels)


def components(mask: Array, diagonals: bool, algorithm: int = cv2.CCL_SAUF) -> Array:
    """SAUF numbers them in reading order, and the default algorithm by blocks of 2 by 2."""
    connectivity = 8 if diagonals else 4
    return cv2.connectedComponentsWithAlgorithm(mask, connectivity, cv2.CV_32S, algorithm)[1]


def by_name(lines: list[Array], parents: list[int]) -> Contours:
    """Leaves out the order in which contours are listed, and nothing else."""
    depths = {-1: 0}
    for index in range(len(lines)):
        depths[index] = depths[parents[index]] + 1  # both list a parent before its children
    names = [(int(line[0, 0]), int(line[0, 1]), depths[i]) for i, line in enumerate(lines)]
    assert len(set(names)) == len(names)
    return {
        name: (names[parent] if parent >= 0 else None, line.astype("i4").tobytes())
        for name, parent, line in zip(names, parents, lines, strict=True)
    }


def tile_contours(contours: Array, points: Array) -> Contours:
    lines = [points[first : first + length] for first, length, _ in contours]
    return by_name(lines, contours[:, 2].tolist())


def contours(mask: Array) -> Contours:
    lines, tree = cv2.findContours(mask, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
    return by_name([line[:, 0] for line in lines], tree[0, :, 3].tolist() if lines else [])


def clusters(points: Array, radius: float, min_points: int) -> Array:
    """The tree computes distances as they are defined; for a few points the default does not."""
    method = DBSCAN(radius, min_samples=min_points, algorithm="kd_tree", n_jobs=-1)
    return np.asarray(method.fit_predict(points))
