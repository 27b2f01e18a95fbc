"""Small labelled projects that a network learns in a few steps."""

import numpy as np
from PIL import Image as Picture

from aggregate.label_sets import LabelRow, save_label_set
from annotate.classes import find_category
from files.images import encode_png
from tests.support import add_pictures

# Each class lights its own colours.
COLOURS = {"spot": [0], "track": [1], "worm": [0, 1], "artefact": [2], "muon": [0], "non-muon": [2]}


def picture_of(name, seed, size=(8, 8)):
    pixels = np.random.default_rng(seed).integers(0, 40, (*size, 3), np.uint8)
    pixels[2:6, 2:6, COLOURS[name]] += 200
    return encode_png(Picture.fromarray(pixels))


def add_shapes(project, counts, *, folder=lambda number: "all"):
    """Add {class: how many} pictures, and return {image: class}."""
    names = [name for name, count in counts.items() for _ in range(count)]
    numbered = list(enumerate(names, project.images.count()))
    images = add_pictures(project, {f"{folder(n)}/{n}.png": picture_of(name, n) for n, name in numbered})
    by_name = {image.name: image for image in images}
    return {by_name[f"{folder(n)}/{n}.png"]: name for n, name in numbered}


def freeze(project, name, labels, *, classes=None, source="crowd"):
    classes = classes or list(dict.fromkeys(labels.values()))
    return save_label_set(
        project,
        name,
        [find_category(project, each) for each in classes],
        [LabelRow(image.pk, classes.index(label)) for image, label in labels.items()],
        source=source,
        origin={"method": "import", "description": "Made for a test."},
        voted=2 * len(labels) if source == "crowd" else None,
    )
