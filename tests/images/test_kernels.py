"""The image examples' kernels, against OpenCV and scikit-learn."""

import cv2
import numpy as np
import pytest

import tilert
from tests.images import peers
from tests.images.inputs import blobs, drawn, grey_photo, noise, photo, rings, spiral, white_where
from tests.images.modules import image_module
from tests.support.elements import tensor
from tests.support.launch import run_everywhere

UNWRITTEN = -7
Y, X = np.mgrid[:21, :67]
MASKS = {
    "empty": noise(33, 5, 0),
    "full": noise(64, 5, 1),
    "one pixel": drawn("#"),
    "one row": drawn("##.#..###.#"),
    "one column": drawn(*"##.#..###.#"),
    "corners": drawn("#...#", ".....", "#...#"),
    "diamond around a hole": drawn(".#.", "#.#", ".#."),
    "holes that share walls": drawn("#######", "#.#.#.#", "##.####", "#.##..#", "#######"),
    "islands in a hole": drawn("#######.", "#.....#.", "#.#.#.#.", "#.....#.", "#######."),
    "spurs": drawn("#..#..#", ".#.#.#.", "..###..", "#######", "..###..", ".#.#.#.", "#..#..#"),
    "chequers": white_where((X + Y) % 2 == 0),
    "stripes, with most edges": white_where(X % 2 == 0),
    "diagonals": white_where(((X - Y) % 5 == 0) | (X + Y == 40)),
    "comb": white_where((X % 2 == 0) | (Y == 20)),
    "snake": white_where((X % 2 == 0) | (Y == X % 4 // 2 * 20)),
    "nested rings": rings(63, 41),
    "thick rings": rings(70, 50, 3),
    "spiral": spiral(65, 47),
    "spiral of black": 255 - spiral(65, 47),
    **{f"noise, {width} wide": noise(width, 9, 0.6, width) for width in (31, 32, 33, 95, 96)},
    "sparse noise": noise(150, 40, 0.3),
    "dense noise": noise(300, 70, 0.6),
    "photo": white_where(grey_photo() > 128),
}


def launch(name, device, **arguments):
    (results,) = run_everywhere(image_module(name, device), name, device, arguments).values()
    return results


def result(*shape):
    return tensor(np.full(shape, UNWRITTEN), "i32")


def check_components(device, mask):
    for diagonals in (True, False):
        given = {"image": tensor(mask, "u8"), "threshold": 0, "diagonals": diagonals}
        found = launch(
            "label_components", device, **given, labels=result(*mask.shape), count=result()
        )
        expected = peers.components(mask, diagonals)
        np.testing.assert_array_equal(found["labels"], expected)
        assert found["count"] == expected.max()


def trace(device, mask, contours, points):
    room = {"contours": result(contours, 3), "points": result(points, 2), "counts": result(2)}
    return launch("find_contours", device, image=tensor(mask, "u8"), threshold=0, **room)


def check_contours(device, mask):
    expected = peers.contours(mask)
    counts = len(expected), sum(len(points) // 8 for _, points in expected.values())
    found = trace(device, mask, *counts)
    assert tuple(found["counts"]) == counts
    assert peers.tile_contours(found["contours"], found["points"]) == expected


@pytest.mark.xdist_group("components")
@pytest.mark.parametrize("name", MASKS)
def test_components_equal_opencvs(name, image_device):
    check_components(image_device, MASKS[name])


@pytest.mark.xdist_group("contours")
@pytest.mark.parametrize("name", MASKS)
def test_contours_equal_opencvs(name, image_device):
    check_contours(image_device, MASKS[name])


def every_pattern():
    """All 65,536 pictures of 4 by 4, a pixel apart."""
    patterns = np.zeros((256, 256, 5, 5), "u1")
    bits = np.arange(1 << 16)[:, None] >> np.arange(16) & 1
    patterns[..., :4, :4] = 255 * bits.reshape(256, 256, 4, 4)
    return patterns.transpose(0, 2, 1, 3).reshape(1280, 1280)


LARGE = {
    "every pattern": every_pattern,
    "spiral": lambda: spiral(1001, 700),
    "noise": lambda: noise(700, 500, 0.55),
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize(
    "check",
    [
        pytest.param(check_components, marks=pytest.mark.xdist_group("components")),
        pytest.param(check_contours, marks=pytest.mark.xdist_group("contours")),
    ],
)
def test_threads_that_race_to_join_agree(check, name, real_device):
    check(real_device, LARGE[name]())


@pytest.mark.xdist_group("contours")
@pytest.mark.parametrize("room", [(0, 0), (1, 12), (2, 11)])
def test_contours_with_no_room_are_only_counted(room, image_device):
    found = trace(image_device, drawn("###", "#.#", "###"), *room)
    assert found["counts"].tolist() == [2, 12]
    assert (found["contours"] == UNWRITTEN).all() and (found["points"] == UNWRITTEN).all()


# The source's size, the resized size, the crop, and the blur.
PREPARATIONS = {
    "smaller": ((451, 300), (256, 170), (16, 5, 224, 160), 5),
    "larger": ((451, 300), (1000, 777), (850, 700, 150, 77), 3),
    "half": ((256, 64), (128, 32), (0, 0, 128, 32), 1),
    "same size": ((131, 35), (131, 35), (0, 0, 131, 35), 5),
    "much smaller": ((451, 300), (7, 3), (0, 0, 7, 3), 5),
    "from one pixel": ((1, 1), (9, 9), (0, 0, 9, 9), 3),
    "to one pixel": ((451, 300), (45, 30), (44, 29, 1, 1), 5),
    "narrower than the blur": ((451, 300), (90, 60), (30, 30, 2, 2), 5),
}


@pytest.mark.xdist_group("prepare")
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", PREPARATIONS)
def test_preparation_is_within_a_level_of_opencvs(name, channels, image_device):
    (width, height), size, crop, blur = PREPARATIONS[name]
    harsh = np.dstack([noise(width, height, 0.5, seed) for seed in range(3)])
    for bgr in (photo(width, height), harsh):
        expected = peers.prepared(bgr, size, crop, blur, channels)
        given = {"resized_width": size[0], "resized_height": size[1], "left": crop[0]}
        given |= {"top": crop[1], "blur": blur, "result": tensor(~expected, "u8")}
        found = launch("prepare", image_device, bgr=tensor(bgr, "u8"), **given)["result"]
        assert cv2.absdiff(found, expected).max() <= 1


def lattice(side):
    return np.random.default_rng(1).permutation(np.mgrid[:side, :side].reshape(2, -1).T)


def colliding():
    """Far more cells than buckets, with a few points in each."""
    random = np.random.default_rng(2)
    return random.permutation(random.uniform(0, 1e4, (700, 2)).repeat(3, 0)) + random.random(
        (2100, 2)
    )


BRIDGE = [[x, 0] for x in (2, 2.5, 2.9, 3, 1, 0, -0.5, -0.9, -1)]  # 1 is a border point of both
# The points, the radius, and the least number of points around a core point.
CLUSTERINGS = {
    "blobs": (blobs(2000, 6), 0.3, 5),
    "many border points": (blobs(1500, 4, 1), 0.45, 14),
    "no clusters": (blobs(300, 3), 0.001, 2),
    "more wanted than there are": (blobs(20, 1), 100, 21),
    "one cluster": (blobs(600, 3), 1000, 5),
    "every point a core": (blobs(500, 3), 0.2, 1),
    "one point": ([[3, 4]], 1, 1),
    "all the same": (np.ones((700, 2)), 0.5, 5),
    "duplicates": (blobs(1500, 3).round(), 0.5, 4),
    "exactly the radius apart": (lattice(25), 1, 5),
    "just too far apart": (lattice(12), np.nextafter(1, 0), 2),
    "three, four, five": (np.arange(200)[:, None] * [-3, 4], 5, 3),
    "a border point of two": (BRIDGE, 1, 4),
    "the same, backwards": (BRIDGE[::-1], 1, 4),
    "a column": (np.arange(1500)[:, None] * [0, 0.9], 1, 3),
    "cells that collide": (colliding(), 0.8, 3),
    "far away": (np.r_[blobs(300, 2) + 1e15, blobs(200, 2) * 1e100, [[1e140, -1e140]] * 5], 0.5, 4),
}


def cluster(device, points, radius, min_points):
    given = {"points": tensor(points, "f64"), "radius": radius, "min_points": min_points}
    return launch("dbscan", device, **given, labels=result(len(points)), count=result())


def check_clusters(device, points, radius, min_points):
    expected = peers.clusters(np.float64(points), radius, min_points)
    found = cluster(device, points, float(radius), min_points)
    np.testing.assert_array_equal(found["labels"], expected)
    assert found["count"] == expected.max() + 1


@pytest.mark.xdist_group("dbscan")
@pytest.mark.parametrize("name", CLUSTERINGS)
def test_clusters_equal_scikit_learns(name, image_device):
    check_clusters(image_device, *CLUSTERINGS[name])


@pytest.mark.xdist_group("dbscan")
def test_many_points_cluster_alike(real_device):
    check_clusters(real_device, blobs(100_000, 50), 0.12, 6)


@pytest.mark.xdist_group("dbscan")
def test_no_points_make_no_clusters(image_device):
    assert cluster(image_device, np.zeros((0, 2)), 1.0, 1)["count"] == 0


@pytest.mark.xdist_group("dbscan")
@pytest.mark.parametrize("radius", [0.0, -1.0, np.nan, np.inf])
def test_a_senseless_radius_is_refused(radius, real_device):
    with pytest.raises(tilert.RefusedError, match="radius"):
        cluster(real_device, blobs(10, 1), radius, 1)
