import csv
import re
import shlex
import zipfile

import numpy as np
from PIL import Image

from tests.site import ROOT


def test_the_commands_of_the_first_project_work_as_written(site):
    rng, truth = np.random.default_rng(0), {f"{number}.png": ["cat", "dog"][number % 2] for number in range(40)}
    (site.folder / "photos").mkdir()
    for name, label in truth.items():
        pixels = rng.integers(0, 100, (12, 12, 3), np.uint8) + np.uint8([150, 0, 0] if label == "cat" else [0, 0, 150])
        Image.fromarray(pixels).save(site.folder / "photos" / name)
    votes = [f"{name},v{voter},{label}" for name, label in truth.items() for voter in range(3)]
    (site.folder / "votes.csv").write_text("\n".join(["image,volunteer,label", *votes]))

    for command in re.findall(r"^crowdcut (.+)$", (ROOT / "docs/first-project.md").read_text(), re.MULTILINE):
        status, _, errors = site.attempt(*shlex.split(command))
        assert status == 0, errors

    assert {row["image"]: row["label"] for row in csv.DictReader((site.folder / "predictions.csv").open())} == truth
    assert "cat/0.png" in zipfile.ZipFile(site.folder / "pets.zip").namelist()
