"""The image examples' programs, from file to file."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.images import peers
from tests.images.inputs import PHOTO, grey_photo, photo, white_where
from tests.images.modules import FOLDER
from tests.support.build import BUILD, run

PROGRAMS = BUILD / "examples"
POINTS = FOLDER / "points.csv"
pytestmark = pytest.mark.skipif(
    not (PROGRAMS / "prepare_image").exists(), reason="./build.sh examples builds the programs"
)


def succeed(program, *arguments):
    result = run(PROGRAMS / program, *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def complaint(status, program, source, output, *options):
    """The file that was in the result's place must still be there."""
    output.write_text("earlier")
    result = run(PROGRAMS / program, source, output, *options)
    assert result.returncode == status and output.read_text() == "earlier"
    return result.stderr


def read(path):
    return np.atleast_3d(Image.open(path))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "output.png"


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_the_photo_is_prepared_as_by_opencv(suffix, channels, output, real_device):
    source = output.with_name("photo" + suffix)
    cv2.imwrite(str(source), photo())
    options = ["--resize", "385x256", "--crop", "224x200+80+16", "--blur", "5"]
    options += ["--device", real_device] + ["--grey"] * (channels == 1)
    succeed("prepare_image", source, output, *options)
    expected = peers.prepared(cv2.imread(str(source)), (385, 256), (80, 16, 224, 200), 5, channels)
    assert cv2.absdiff(read(output), expected).max() <= 1


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def grey_png(width, height, rows, interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, interlaced)
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


def saved(mode, **options):
    return lambda path: Image.open(PHOTO).convert(mode).save(path, **options)


def jpeg():
    return cv2.imencode(".jpg", photo())[1].tobytes()


def jpeg_with(old, new):
    def write(path):
        assert old in jpeg()
        path.write_bytes(jpeg().replace(old, new))

    return write


KINDS = {
    "grey.png": saved("L"),
    "bits.png": saved("1"),
    "palette.png": saved("P", transparency=3),
    "alpha.png": lambda path: cv2.imwrite(str(path), np.dstack([photo(), grey_photo()])),
    "deep.png": lambda path: cv2.imwrite(str(path), photo().astype("u2") * 251),
    "interlaced.png": lambda path: path.write_bytes(grey_png(2, 2, b"\0a\0b\0cd", True)),
    "grey.jpg": saved("L"),
    "progressive.jpg": saved("RGB", progressive=True),
    "padded.jpg": jpeg_with(b"\xff\xd9", bytes(40) + b"\xff\xd9"),
    "version.jpg": jpeg_with(b"JFIF\0\1", b"JFIF\0\2"),
    "scan.jpg": jpeg_with(b"\3\x11\0\x3f\0", b"\3\x11\0\0\0"),
    "misnamed.png": saved("RGB", format="JPEG"),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_of_file_is_read_as_by_opencv(name, output):
    KINDS[name](source := output.with_name(name))
    succeed("prepare_image", source, output, "--device", "cpu")
    np.testing.assert_array_equal(read(output)[..., ::-1], cv2.imread(str(source)))


BAD_FILES = {
    "empty": (bytes, "is neither PNG nor JPEG"),
    "text": (lambda: b"P6 1 1 255 abc", "is neither PNG nor JPEG"),
    "short PNG": (lambda: PHOTO.read_bytes()[:9000], "as PNG: the file ends too soon"),
    "damaged PNG": (lambda: grey_png(1, 1, b"\0a").replace(b"R\0\0\0\1", b"R\0\0\0\2"), "CRC"),
    "huge PNG": (lambda: grey_png(900000, 900000, b""), "900000 by 900000 pixels, and a side"),
    "short JPEG": (lambda: jpeg()[:9000], "as JPEG: Premature end"),
    "false JPEG": (lambda: b"\xff" * 100, "as JPEG: Not a JPEG file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_picture_is_named(name, output):
    contents, words = BAD_FILES[name]
    (source := output.with_name("bad")).write_bytes(contents())
    message = complaint(1, "prepare_image", source, output, "--device", "cpu")
    assert words in message and str(source) in message


def test_paths_that_cannot_be_used_are_named(output, tmp_path):
    for program, *options in ["trace_contours"], ["cluster_points", "--radius=1"]:
        assert "No such file" in complaint(1, program, tmp_path / "absent", output, *options)
        assert "Is a directory" in complaint(1, program, tmp_path, output, *options)
    for path, words in (tmp_path / "absent" / "a.png", "No such file"), ("/dev/full", "No space"):
        result = run(PROGRAMS / "prepare_image", PHOTO, path, "--device", "cpu")
        assert result.returncode == 1 and f"cannot write '{path}': {words}" in result.stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("prepare_image --resize 0x5", "--resize takes WxH, from 1 to 16384, not '0x5'"),
        ("prepare_image --resize 99999999999999999999x5", "--resize takes"),
        ("prepare_image --resize 5", "--resize takes"),
        ("prepare_image --crop 5x5+1+1+", "--crop takes"),
        ("prepare_image --crop 451x300+0+1", "is no part of a picture of 451x300"),
        ("prepare_image --crop 0x3+0+0", "is no part of"),
        ("prepare_image --blur 4", "--blur takes 1, 3 or 5"),
        ("prepare_image --sharpen", "--help lists the options"),
        ("prepare_image third", "give an input file and an output file"),
        ("trace_contours --threshold 256", "--threshold takes N, from 0 to 255"),
        ("cluster_points", "give --radius a number"),
        ("cluster_points --radius nan", "give --radius a number"),
        ("cluster_points --radius 1 --min-points 0", "--min-points takes"),
    ],
)
def test_a_wrong_command_is_refused(command, words, output):
    program, *options = command.split()
    assert words in complaint(2, program, PHOTO, output, *options, "--device", "cpu")


@pytest.mark.parametrize(("threshold", "dark"), [(127, False), (60, True), (255, False)])
def test_the_photos_contours_are_listed_and_drawn(threshold, dark, output, real_device):
    listed = output.with_name("contours.txt")
    options = ["--threshold", str(threshold), "--list", listed, "--device", real_device]
    printed = succeed("trace_contours", PHOTO, output, *options, *["--dark"] * dark)
    mask = white_where((grey_photo() > threshold) != dark)
    rows = [np.int32(line.split()) for line in listed.read_text().splitlines()]
    lines = [row[1:].reshape(-1, 2) for row in rows]
    assert peers.by_name(lines, [row[0] for row in rows]) == peers.contours(mask)
    assert printed.startswith(f"components: {peers.components(mask, True).max()}, ")

    outlines, brightness = np.zeros(mask.shape, bool), read(output).max(axis=2)
    for line in lines:
        outlines[line[:, 1], line[:, 0]] = True
    np.testing.assert_array_equal(brightness > 0, mask > 0)
    np.testing.assert_array_equal(brightness > 127, outlines)


def test_clusters_are_listed_and_drawn(output, real_device):
    listed = output.with_name("labels.txt")
    options = ["--radius", "0.3", "--list", listed, "--device", real_device]
    printed = succeed("cluster_points", POINTS, output, *options)
    points = np.loadtxt(POINTS, delimiter=",")
    expected = peers.clusters(points, 0.3, 5)
    np.testing.assert_array_equal(np.loadtxt(listed), expected)
    assert printed == f"points: 1300, clusters: 5, noise: {(expected < 0).sum()}\n"

    low, high = points.min(axis=0), points.max(axis=0)
    x, y = np.int32((points - (low + high) / 2) * 784 / (high - low).max()).T
    colours = map(bytes, read(output)[400 - y, 400 + x])
    pairs = set(zip(expected, colours, strict=True))
    assert len({colour for label, colour in pairs if label >= 0}) == 5
    assert sum(label >= 0 for label, _ in pairs) == 5


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("", "points: 0, clusters: 0, noise: 0"),
        ("\ufeff" + "1,1\n" * 5, "points: 5, clusters: 1, noise: 0"),
        ("# x y\r\n1 2\r\n\r\n 1e308 , -1e308\n-1e308\t1e308", "points: 3, clusters: 0, noise: 3"),
    ],
)
def test_awkward_lists_of_points_are_taken(text, printed, output, real_device):
    (source := output.with_name("points")).write_text(text, "utf-8")
    options = ["--radius", "1", "--device", real_device]
    assert succeed("cluster_points", source, output, *options) == printed + "\n"
    assert read(output).any() == bool(text)


@pytest.mark.parametrize("line", ["1", "1,2,3", "x,y", "1,nan", "1e999,0", "1-2", "1,2\0"])
def test_a_bad_point_is_named_by_its_line(line, output):
    (source := output.with_name("points")).write_text(f"0,0\n\n{line}\n")
    message = complaint(1, "cluster_points", source, output, "--radius", "1")
    assert f"{source}:3: a line must be two finite numbers" in message
