"""Make a site of the muon study's size, to time things on: 605,057 tiny images with ten made-up votes each.

Run it as `python -m benchmarks.large_project FOLDER`. The site's data folder is FOLDER/data.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from tests.site import Site

SLUG, VOTES, VOLUNTEERS, DAYS = "large", 10, 5000, 200
OPEN_SHARE = 0.02


def name_of(number: int) -> str:
    return f"night-{number // 5000:03}/{number:06}.png"


def write_images(folder: Path, images: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(images):
        path = folder / name_of(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).save(path)


def write_votes(path: Path, images: int) -> None:
    """Leave a few images without votes, so that volunteers have work."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("image,volunteer,label,created_at\n")
        for number in range(int(images * (1 - OPEN_SHARE))):
            chance = rng.beta(2, 1.5) if rng.random() < 0.065 else 0.02
            first, step = rng.integers(VOLUNTEERS), rng.integers(1, VOLUNTEERS // VOTES)
            day = np.datetime64("2026-01-01") + DAYS * number // images
            for vote, seen in enumerate(rng.random(VOTES) < chance):
                label = "muon" if seen else "non-muon"
                file.write(f"{name_of(number)},w{(first + vote * step) % VOLUNTEERS},{label},{day} 12:00:00\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=605_057)
    options = parser.parse_args()
    site = Site(options.folder.resolve())
    write_images(site.folder / "images", options.images)
    write_votes(site.folder / "votes.csv", options.images)
    site.migrate()
    site.run("create_project", SLUG, "--preset", "muon")
    site.run("import_images", SLUG, site.folder / "images")
    site.run("import_votes", SLUG, site.folder / "votes.csv")
    site.run("make_labels", SLUG, "paper", "--cutoffs", "20,0")


if __name__ == "__main__":
    main()
