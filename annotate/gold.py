"""Gold: images of known class, mixed into tasks to teach volunteers and to measure them.

While an image is gold it gathers no votes, since the feedback would tell volunteers what to vote.
"""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.utils import timezone

from annotate.classes import name_of
from annotate.ledger import Ledger, open_ledger
from annotate.models import Gold, GoldAnswer, Image, Participation, Project, ProjectQueue, Task, Vote
from annotate.record import stamp
from files.errors import InputError
from files.output import batched
from jobs.rows import fetch, insert_rows, select_rows
from jobs.statements import marks

# (answers given so far, the share of tasks that hold gold until then)
SCHEDULE = ((10, 0.4), (30, 0.2), (math.inf, 0.07))
CELLS_PER_GOLD_IMAGE = 12
MAX_GOLD_IMAGES = 20_000
DRAW_A_PART = "Draw a balanced sample of the set, on the Label sets page or with make_labels --sample, and use that."


def set_gold(project: Project, right_classes: Mapping[int, Sequence[int]]) -> int:
    """Replace the project's gold with {image id: the classes that are right}. Returns how many have pixels."""
    if len(right_classes) > MAX_GOLD_IMAGES:
        raise InputError(f"Gold can have up to {MAX_GOLD_IMAGES:,} images. {DRAW_A_PART}")
    rows = select_rows(Image, ("id", "file"), "id", right_classes, project_id=project.pk)
    image_ids = [image_id for image_id, file in rows if file]
    if right_classes and not image_ids:
        raise InputError("None of these images has pixels to show. Import the images first.")
    random.shuffle(image_ids)
    with open_ledger(project) as ledger:
        had_work = ledger.totals["open"]
        former = set(project.gold.values_list("image", flat=True))
        holds = dict(select_rows(Image, ("id", "holds"), "id", former))
        for entry in ledger.entries(former):
            entry.withheld = Image.Hold.strongest(holds[entry.id])
        image_ids = [entry.id for entry in ledger.entries(image_ids) if entry.withheld != Image.Withheld.ARCHIVED]
        for entry in ledger.entries(image_ids):
            entry.withheld = Image.Withheld.GOLD
        ledger.save_images()
        if had_work and not ledger.totals["open"]:
            raise InputError(f"Every open image would be gold, and gold gathers no votes. {DRAW_A_PART}")
        _keep_from_those_who_were_told(ledger, former.difference(image_ids))
        project.gold.all().delete()
        Gold.objects.bulk_create(
            Gold(project=project, image_id=image_id, position=position, classes=list(right_classes[image_id]))
            for position, image_id in enumerate(image_ids)
        )
        ProjectQueue.objects.filter(project=project).update(gold_images=len(image_ids))
    return len(image_ids)


def _keep_from_those_who_were_told(ledger: Ledger, image_ids: Collection[int]) -> None:
    """Former gold gathers votes again, but not from volunteers who have had its feedback."""
    now = stamp(timezone.now())
    for batch in batched(image_ids, 500):
        told = GoldAnswer.objects.filter(image__in=batch).values_list("image", "participation__volunteer").distinct()
        ledger.votes.add([(image, volunteer, None, Vote.Status.UNSEEN.value, now) for image, volunteer in told])


def count_for_task(participation: Participation, *, size: int, gold_images: int) -> int:
    """Draw how many of a new task's images are gold."""
    share = next(share for until, share in SCHEDULE if participation.answers < until)
    if participation.gold_cursor >= gold_images:  # They have seen it all, and would recognise it.
        share = SCHEDULE[-1][1]
    return min(math.ceil(size / CELLS_PER_GOLD_IMAGE), gold_images) if random.random() < share else 0


def take(participation: Participation, count: int, *, gold_images: int) -> dict[int, list[int]]:
    """Return the volunteer's next gold. Each starts at another place, and sees all before any comes again."""
    if not count:
        return {}
    start = random.Random(participation.pk).randrange(gold_images) + participation.gold_cursor
    participation.gold_cursor += count
    positions = [(start + step) % gold_images for step in range(count)]
    found = fetch(Gold, f"project_id = %s AND position IN ({marks(positions)})", participation.project_id, *positions)
    return {gold.image_id: gold.classes for gold in found}


def mark(project: Project, task: Task, seen: Mapping[int, int | None]) -> list[dict[str, Any]]:
    """Store the answers to a task's gold, and return their feedback."""
    answers, feedback, now = [], [], stamp(timezone.now())
    for position, classes in sorted(task.gold):
        image_id = task.image_ids[position]
        if image_id in seen:
            correct = seen[image_id] in classes
            feedback.append({"index": position, "label": name_of(project, classes), "correct": correct})
            answers.append((task.participation_id, image_id, seen[image_id], classes[0], correct, now))
    insert_rows(GoldAnswer, ("participation_id", "image_id", "label", "truth", "correct", "created_at"), answers)
    return feedback
