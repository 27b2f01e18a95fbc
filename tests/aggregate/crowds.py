"""Votes for the tests and benchmarks of consensus: real sets with a truth, and simulated crowds."""

import csv

import numpy as np

from aggregate.core.consensus import auto, dawid_skene, majority
from aggregate.core.consensus.votes import Votes, likeliest

METHODS = {"majority": majority, "dawid-skene": dawid_skene, "auto": auto}
REAL_SETS = ["bluebird", "reef", "rte", "trec", "product", "zencrowd", "dog", "labelme", "web", "adult"]


def votes_of(rows, classes, **more):
    """From rows of (image, volunteer, label)."""
    image, volunteer, label = np.array(rows, np.int32).reshape(-1, 3).T
    sizes = {"images": image.max(initial=-1) + 1, "volunteers": volunteer.max(initial=-1) + 1}
    return Votes(classes=classes, image=image, volunteer=volunteer, label=label, **sizes | more)


def read_set(folder):
    """Return the votes, and each image's true class or -1."""

    def numbers(name):
        with (folder / name).open() as file:
            return np.array([[int(cell[1:]) for cell in row] for row in list(csv.reader(file))[1:]])

    rows, known = numbers("votes.csv") - [1, 1, 0], numbers("truth.csv") - [1, 0]
    votes = votes_of(rows, rows[:, 2].max() + 1)
    truth = np.full(votes.images, -1)
    truth[known[:, 0]] = known[:, 1]
    return votes, truth


def accuracy(probabilities, truth):
    """Over the images with a truth. A tie among k classes that include the true one scores 1/k."""
    best = likeliest(probabilities[truth >= 0])
    return float((best[np.arange(len(best)), truth[truth >= 0]] / best.sum(axis=1)).mean())


def calibration_error(probabilities, truth):
    """The mean gap between confidence and accuracy, in ten bins of confidence. Ties have no label, and are left out."""
    scored = (truth >= 0) & (likeliest(probabilities).sum(axis=1) == 1)
    confidence, right = probabilities[scored].max(axis=1), probabilities[scored].argmax(axis=1) == truth[scored]
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / scored.sum())


def simulate(shares, *, images, volunteers, per_image, skill=(0.3, 0.9), blind=0.0, seed=0):
    """Each volunteer knows the class with some chance within `skill`, or is blind, and else guesses with a bias."""
    rng, classes = np.random.default_rng(seed), len(shares)
    truth = rng.choice(classes, images, p=np.divide(shares, sum(shares)))
    knows = rng.uniform(*skill, volunteers) * (rng.random(volunteers) >= blind)
    favourite = rng.integers(classes, size=volunteers)
    first, step = rng.integers(volunteers, size=(images, 1)), rng.integers(1, volunteers // per_image + 1, (images, 1))
    volunteer = ((first + step * np.arange(per_image)) % volunteers).astype(np.int32).ravel()
    image = np.arange(images, dtype=np.int32).repeat(per_image)
    guess = np.where(rng.random(len(image)) < 0.3, favourite[volunteer], rng.integers(classes, size=len(image)))
    label = np.where(rng.random(len(image)) < knows[volunteer], truth[image], guess).astype(np.int16)
    return Votes(images, volunteers, classes, image, volunteer, label), truth


SIMULATED = {
    "rare class": {"shares": [1, 49], "images": 4000, "volunteers": 60, "per_image": 5},
    "half are blind": {"shares": [1, 1, 1], "images": 2000, "volunteers": 50, "per_image": 5, "blind": 0.5},
    "all alike": {"shares": [1, 1], "images": 3000, "volunteers": 200, "per_image": 5, "skill": (0.5, 0.5)},
    "three votes a volunteer": {"shares": [3, 1], "images": 3000, "volunteers": 3000, "per_image": 3},
    "one vote an image": {"shares": [1, 1, 1], "images": 2000, "volunteers": 30, "per_image": 1},
    "twenty classes": {"shares": range(1, 21), "images": 1500, "volunteers": 100, "per_image": 4},
}


def crowd_kit_table(votes):
    import pandas

    return pandas.DataFrame({"task": votes.image, "worker": votes.volunteer, "label": votes.label})
