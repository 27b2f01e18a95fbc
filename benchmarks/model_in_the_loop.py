"""Measure the model in the loop against a random queue, with simulated muons and simulated volunteers.

Run it from the checkout as `python -m benchmarks.model_in_the_loop`. Both queues get the same images and the same
volunteers, who take their grids from the product's own hand-out. No figure depends on the clock.
"""

import argparse
import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import django
import numpy as np

from mlrun.core import choosing, metrics

VOLUNTEERS = 48
PICTURE_PX = 48
TEST_IMAGES_PER_CLASS = 1000
MUON = 0
# The numbers of retired images at which each queue's model is trained.
ROUNDS = {"random": (720, 1440, 2880, 5760), "loop": (360, 540, 720, 1080, 1440, 2160)}


def simulate(muons: int, others: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give pictures, true classes and clarities."""
    from veritas.core.camera import veritas_camera
    from veritas.core.drawing import draw
    from veritas.core.events import simulate_events

    camera = veritas_camera()
    events = simulate_events(muons=muons, others=others, camera=camera, rng=rng)
    return draw(events.cleaned_pe, camera, size_px=PICTURE_PX), 1 - events.is_muon, events.clarity


@dataclass
class Study:
    """One project, with the truth about its images by id, and a test set that is no part of it."""

    project: Any
    truth: dict[int, int]
    clarity: dict[int, float]
    test_pixels: np.ndarray
    test_truth: np.ndarray
    seed: int


def new_claim() -> Any:
    from jobs.running import Claim
    from jobs.services import create_job

    return Claim(create_job("benchmarks", {}, title="Benchmark", scope="benchmarks", background=False))


def make_study(images: int, seed: int) -> Study:
    from PIL import Image as Picture

    from annotate.importers.images import InMemory, add_images
    from annotate.projects import create_from_preset
    from files.images import encode_png
    from veritas.core.events import MUON_SHARE

    rng, muons = np.random.default_rng(seed), round(images * MUON_SHARE)
    pixels, truth, clarity = simulate(muons, images - muons, rng)
    project = create_from_preset(f"seed-{seed}", "muon", simulated=True)
    random.seed(seed)
    files = [InMemory(f"{row:07}.png", encode_png(Picture.fromarray(each))) for row, each in enumerate(pixels)]
    add_images(new_claim(), project, files)
    ids = list(project.images.order_by("name").values_list("pk", flat=True))
    test_pixels, test_truth, _ = simulate(TEST_IMAGES_PER_CLASS, TEST_IMAGES_PER_CLASS, rng)
    by_id = (dict(zip(ids, column.tolist(), strict=True)) for column in (truth, clarity))
    return Study(project, *by_id, test_pixels, test_truth, seed)


class Volunteers:
    def __init__(self, study: Study) -> None:
        from aggregate.core.crowd import Crowd
        from people.models import Volunteer

        self.study, self.rng = study, np.random.default_rng([study.seed, 1])
        self.crowd = Crowd.draw(VOLUNTEERS, self.rng)
        self.people = [Volunteer.objects.create(kind=Volunteer.Kind.GUEST) for _ in range(VOLUNTEERS)]
        self.totals: Counter[str] = Counter()

    def vote(self, who: int, image_ids: list[int]) -> np.ndarray:
        from aggregate.core import crowd

        truth = np.array([self.study.truth[image] for image in image_ids])
        clarity = np.array([self.study.clarity[image] for image in image_ids])
        votes = crowd.grid_votes(self.crowd[np.full(len(truth), who)], truth, clarity, sought=MUON, rng=self.rng)
        votes = crowd.overlook_odd_cells(votes, truth, self.rng)
        clicks = crowd.clicks_for(votes)
        self.totals.update(grids=1, votes=len(votes), clicks=clicks, one_click=int(clicks == 1))
        return votes

    def work_until(self, retired: int) -> None:
        """Let one volunteer after another answer a grid."""
        from annotate.answers import answer
        from annotate.handout import next_tasks
        from annotate.progress import progress_of

        project = self.study.project
        while progress_of(project).retired < retired:
            who = int(self.rng.integers(VOLUNTEERS))
            # As on the site, an answer brings the next grid, which stays leased until their next turn.
            for task in next_tasks(project, self.people[who]).tasks:
                labels = [project.classes[vote] for vote in self.vote(who, task.image_ids)]
                answer(project, self.people[who], task_id=task.pk, labels=labels)

    def figures(self, muon_votes: dict[int, float]) -> dict[str, float]:
        """Clicks, and what the cut-offs (20, 0) make of each image's share of muon votes."""
        found = np.array([muon_votes[image] >= 0.2 for image in self.study.truth])
        muon = np.array(list(self.study.truth.values())) == MUON
        return {
            "clicks_per_image": self.totals["clicks"] / self.totals["votes"],
            "one_click_grids": self.totals["one_click"] / self.totals["grids"],
            "muon_recall": float(found[muon].mean()),
            "muon_precision": float(muon[found].mean()),
        }


def score(study: Study, classifier: Any) -> dict[str, Any]:
    from scipy.stats import mannwhitneyu

    from annotate.progress import progress_of

    probabilities, muon = classifier.predict(study.test_pixels), study.test_truth == MUON
    figures = metrics.score(study.test_truth, probabilities, classifier.classes)
    ranked_right = mannwhitneyu(probabilities[muon, MUON], probabilities[~muon, MUON]).statistic
    return {
        "votes": progress_of(study.project).votes,
        "balanced_accuracy": metrics.balanced_accuracy(figures),
        "recall": figures["recall"],
        "auc": float(ranked_right / (muon.sum() * (~muon).sum())),
    }


def train_on_all(study: Study, number: int) -> Any:
    """The random queue's model: the loop's recipe and split, but no image is kept back as a random share."""
    from mlrun.core.recipe import Settings
    from mlrun.loop.labels import crowd_labels, items_of
    from mlrun.loop.learning import split_off_fold
    from mlrun.loop.services import loop_of
    from mlrun.recipes import load_recipe
    from mlrun.training import fit

    loop = loop_of(study.project)
    training, fold = split_off_fold(items_of(dict(crowd_labels(loop))), number)
    settings = Settings(study.project.classes, study.project.symmetric, seed=number)
    return fit(new_claim(), load_recipe(loop.recipe), training, fold, settings, image_size=None).classifier


def take_round(study: Study) -> Any:
    from jobs.running import run
    from mlrun.loop.services import loop_of, start_round
    from mlrun.predicting import load_model

    trained = run(start_round(study.project, background=False))["trained"]
    loop = loop_of(study.project)
    return load_model(loop.recipe, loop.model_file) if trained else None


def run_queue(study: Study, queue: str, rounds: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Yield each model's score and, once every image has retired, the clicks and the crowd's labels."""
    from annotate.core import tallies
    from mlrun.loop.services import status_of, switch_on

    project, volunteers = study.project, Volunteers(study)
    rounds = [retired for retired in rounds if retired < len(study.truth)]
    if queue == "loop":
        switch_on(project)
        take_round(study)
    for number, retired in enumerate(rounds, 1):
        volunteers.work_until(retired)
        if classifier := take_round(study) if queue == "loop" else train_on_all(study, number):
            yield score(study, classifier)
    volunteers.work_until(len(study.truth))
    counts = {pk: tallies.decode(tally, 2) for pk, tally in project.images.values_list("pk", "tally")}
    figures = volunteers.figures({pk: votes[1 + MUON] / sum(votes) for pk, votes in counts.items()})
    yield {**figures, "served": status_of(project)["served"]}
    if queue == "random":
        yield score(study, train_on_all(study, len(rounds) + 1))


def sorted_by_truth(study: Study) -> dict[str, float]:
    """The least that any sorting could ask of these volunteers: by true class and clarity, with no random share."""
    volunteers, size, needed = Volunteers(study), study.project.task_size, study.project.votes_needed
    order = sorted(study.truth, key=lambda image: (study.truth[image], study.clarity[image]))
    muon_votes = {}
    for start in range(0, len(order), size):
        grid = order[start : start + size]
        votes = [volunteers.vote(who, grid) for who in volunteers.rng.permutation(VOLUNTEERS)[:needed]]
        muon_votes |= dict(zip(grid, (np.array(votes) == MUON).mean(axis=0).tolist(), strict=True))
    return volunteers.figures(muon_votes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10_800)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--queues", nargs="+", choices=list(ROUNDS), default=list(ROUNDS))
    parser.add_argument("--rounds", type=int, nargs="*", help="train at these numbers of retired images instead")
    parser.add_argument("--rare-worth", type=float, default=choosing.RARE_WORTH, help="3 puts the rare class first")
    options = parser.parse_args()
    choosing.RARE_WORTH = options.rare_worth
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CROWDCUT_DATA=folder, DATABASE_URL="", REDIS_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "crowdcut.settings"
        django.setup()
        from django.core.management import call_command
        from django.db import connection, transaction

        import jobs.running

        call_command("migrate", verbosity=0)
        jobs.running.HEARTBEAT_S = 10**6  # Its thread would wait for the transaction below.
        for seed in options.seeds:
            with transaction.atomic():  # Rolled back, so that a seed gives the same ids in any company.
                study = make_study(options.images, seed)
                print(json.dumps({"seed": seed, "queue": "sorted by truth", **sorted_by_truth(study)}), flush=True)
                for queue in options.queues:
                    with transaction.atomic():
                        random.seed(f"{seed} {queue}")
                        rounds = ROUNDS[queue] if options.rounds is None else options.rounds
                        for figures in run_queue(study, queue, rounds):
                            print(json.dumps({"seed": seed, "queue": queue, **figures}), flush=True)
                        transaction.set_rollback(True)
                transaction.set_rollback(True)
        connection.close()


if __name__ == "__main__":
    main()
