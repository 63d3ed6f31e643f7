"""The image examples' kernels, each as a module for one device."""

from pathlib import Path

from tests.support.build import ROOT, compiled
from tests.support.devices import arch_of

FOLDER = ROOT / "examples" / "applications" / "images"
SOURCES = {
    "prepare": FOLDER / "prepare.tile",
    "label_components": FOLDER / "components.tile",
    "find_contours": FOLDER / "contours.tile",
    "dbscan": FOLDER / "dbscan.tile",
}


def image_module(kernel: str, device: str) -> Path:
    return compiled(SOURCES[kernel], "--arch", arch_of(device))
