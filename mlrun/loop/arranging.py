"""Scoring open images, and handing their order to the queue."""

import random

import numpy as np
from django.db.models import Max, Min, QuerySet

from annotate import ordering
from annotate.lanes import frontier
from annotate.models import Image, Placing
from files.output import batched
from jobs.running import Claim
from mlrun.core import choosing
from mlrun.core.recipe import Classifier
from mlrun.loop import share
from mlrun.loop.labels import Labels, items_of
from mlrun.models import Loop
from mlrun.pixels import BATCH_IMAGES, read_inputs

MOST_SCORED = 20_000
# Where there are more, only this many of the most urgent are served before others are scored.
BEST_OF_SCORED = 5_000
# How many tasks the random share makes up at once, or gives back, after orders that were left unfinished.
MOST_OWED = 4
# The training images count as this many of the sample in deciding which class is rare.
PRIOR_IMAGES = 20

Reason = Placing.Reason


def arrange(claim: Claim, loop: Loop, labels: Labels, classifier: Classifier | None, *, number: int) -> int:
    """Order the images that nobody has reached, and return how many were placed."""
    project, size = loop.project, loop.project.task_size
    candidates = share.outside(loop, ordering.unreached(project))
    if classifier:
        image_ids, more = _draw(candidates, random.Random(f"{number} {frontier(project)}"))
        stretches, reasons = _by_model(claim, loop, labels, classifier, image_ids)
    else:
        image_ids = list(candidates.order_by("rank").values_list("pk", flat=True)[:BEST_OF_SCORED])
        more = len(image_ids) == BEST_OF_SCORED
        stretches = list(choosing.in_stretches(np.array(image_ids, np.int64), size))
        reasons = dict.fromkeys(image_ids, Reason.UNSCORED.value)
    if more:
        ends = np.cumsum([len(stretch) for stretch in stretches])
        stretches = stretches[: max(1, int(np.searchsorted(ends, BEST_OF_SCORED)))]

    claim.report("Ordering the queue")
    drawn = list(share.inside(loop, ordering.unreached(project)).values_list("pk", flat=True)[:MOST_SCORED])
    fraction = loop.random_percent / 100
    order = choosing.with_random_share(
        stretches, np.array(drawn, np.int64), share=fraction, size=size, owed=_owed_tasks(loop, fraction)
    ).tolist()
    if not more:
        order = list(dict.fromkeys(order + drawn))
    rows = ((image_id, reasons.get(image_id, Reason.RANDOM.value)) for image_id in order)
    return ordering.put_first(project, rows, round=number if classifier else 0, guard=claim.writing)


def _draw(candidates: QuerySet[Image], chance: random.Random) -> tuple[list[int], bool]:
    """Take a random length of the lane, which is in random order. Also says whether there are more."""
    in_order = candidates.order_by("rank").values_list("pk", flat=True)
    first, last = (candidates.aggregate(rank=end("rank"))["rank"] or 0 for end in (Min, Max))
    start = chance.randint(first, last)
    image_ids = list(in_order.filter(rank__gte=start)[: MOST_SCORED + 1])
    image_ids += in_order.filter(rank__lt=start)[: MOST_SCORED + 1 - len(image_ids)]
    return image_ids[:MOST_SCORED], len(image_ids) > MOST_SCORED


def _by_model(
    claim: Claim, loop: Loop, labels: Labels, classifier: Classifier, image_ids: list[int]
) -> tuple[list[np.ndarray], dict[int, str]]:
    items = items_of(dict.fromkeys(image_ids, 0))
    inputs = read_inputs(claim, items, classifier, "Scoring open images")
    described = [classifier.describe(np.stack(batch)) for batch in batched(inputs, BATCH_IMAGES)]
    # Volunteers went on meanwhile, and a gap would put every later grid out of step.
    free = ordering.still_unreached(loop.project, image_ids)
    rows = [row for row, item in enumerate(items) if item.image_id in free]
    if not rows:
        return [], {}
    probabilities, features = (np.concatenate(part)[rows] for part in zip(*described, strict=True))
    ids, rare = np.array([items[row].image_id for row in rows]), _rare_class(labels)
    reasons = np.select(
        [choosing.margins(probabilities) < choosing.UNSURE_MARGIN, probabilities.argmax(axis=1) == rare],
        [Reason.UNSURE.value, Reason.RARE.value],
        Reason.SURE.value,
    )
    stretches = choosing.stretches(probabilities, features, rare=rare, size=loop.project.task_size)
    return [ids[stretch] for stretch in stretches], dict(zip(ids.tolist(), reasons.tolist(), strict=True))


def _rare_class(labels: Labels) -> int | None:
    """The sample decides as it grows, since the loop itself makes a rare class common among the other labels."""
    learnt = np.array(labels.count(labels.learning))
    return choosing.rare_class(np.array(labels.count(labels.sample)) + PRIOR_IMAGES * learnt / max(learnt.sum(), 1))


def _owed_tasks(loop: Loop, fraction: float) -> float:
    counts = ordering.count_reasons(ordering.served(loop.project))
    drawn = counts.pop(Reason.RANDOM)
    owed = (sum(counts.values()) * fraction / (1 - fraction) - drawn) / loop.project.task_size
    return float(np.clip(owed, -MOST_OWED, MOST_OWED))
