"""The review queue: labels that a model doubted, and what staff decided about them."""

from collections.abc import Iterator

import numpy as np
from django.db.models import F, QuerySet
from django.utils import timezone

from aggregate.label_sets import LabelRow, check_name, save_label_set
from aggregate.models import LabelSet
from annotate.classes import Category, find_category
from annotate.importers.unfinished import require_finished_imports
from annotate.models import Image, Project
from files.errors import InputError
from files.output import batched
from jobs.database import write_transaction
from jobs.rows import select_rows
from mlrun.loop.labels import categories_of, crowd_labels, decided_labels, rule_of
from mlrun.models import Loop, Review
from mlrun.plan import Item, covering


def record_doubts(
    project: Project, categories: list[Category], items: list[Item], probabilities: np.ndarray, *, round: int
) -> None:
    """Bring the queue up to date for these images, which the model did not train on. Decisions stay."""
    known = {image: decided_at is None for image, decided_at in project.reviews.values_list("image", "decided_at")}
    tallies = dict(select_rows(Image, ("id", "tally"), "id", [item.image_id for item in items]))
    doubts, cleared = [], []
    for item, row in zip(items, probabilities, strict=True):
        if not known.get(item.image_id, True):
            continue
        if row[item.label] < row.max():
            crowd, predicted = categories[item.label].members, categories[row.argmax()].members
            found = {"round": round, "crowd": crowd, "predicted": predicted, "probability": float(row.max())}
            doubts.append(Review(project=project, image_id=item.image_id, tally=tallies[item.image_id], **found))
        elif item.image_id in known:
            cleared.append(item.image_id)
    for batch in batched(cleared, 5000):
        project.reviews.filter(image__in=batch, decided_at=None).delete()
    # In place, so that a page which staff have open still works.
    changing = ["round", "crowd", "tally", "predicted", "probability"]
    Review.objects.bulk_create(doubts, update_conflicts=True, update_fields=changing, unique_fields=["image"])


def pending(project: Project) -> QuerySet[Review]:
    """An image whose votes have changed waits for a round to check its new label."""
    reviews = project.reviews.filter(decided_at=None, image__retired=True, image__tally=F("tally"))
    return reviews.exclude(image__withheld=Image.Withheld.ARCHIVED)


def decided(project: Project) -> QuerySet[Review]:
    return project.reviews.exclude(decided_at=None)


def decide(review: Review, label: str, *, user_id: int | None) -> None:
    """Give the image a class, which may be the crowd's. A later decision replaces it. The votes stay as they are."""
    category, choices = find_category(review.project, label), categories_of(review.project.loop)
    if covering([choice.members for choice in choices], category.members) is None:
        names = ", ".join(choice.name for choice in choices)
        raise InputError(f"{category.name} spans several of the model's classes. Choose one of: {names}.")
    _save(review, decision=list(category.members), decided_by_id=user_id, decided_at=timezone.now())


def reopen(review: Review) -> None:
    _save(review, decision=None, decided_by=None, decided_at=None)


def _save(review: Review, **fields: object) -> None:
    for name, value in fields.items():
        setattr(review, name, value)
    with write_transaction():
        review.save()  # This writes the row anew if a round has just cleared it.


def freeze_decisions(project: Project, name: str, *, with_crowd: bool = False) -> LabelSet:
    """Make a label set of staff's decisions and, `with_crowd`, of the crowd's labels for all other images."""
    check_name(project, name)
    loop = Loop.objects.filter(project=project).first()
    decisions = decided_labels(loop) if loop else {}
    if loop is None or not decisions:
        raise InputError("No image has been reviewed yet, so there is nothing to freeze.")
    description = "Staff's decisions on images where a model doubted the crowd."
    origin = {"method": "review", "reviewed": "only", "positive": None, "description": description}
    if rule := rule_of(loop):
        origin["positive"] = rule.origin["positive"]
    rows = (LabelRow(*row) for row in sorted(decisions.items()))
    if not with_crowd:
        return save_label_set(project, name, categories_of(loop), rows, source=LabelSet.Source.EXPERT, origin=origin)

    def all_rows() -> Iterator[LabelRow]:
        yield from rows
        yield from (LabelRow(*row) for row in crowd_labels(loop) if row[0] not in decisions)

    require_finished_imports(project)
    crowd = rule.origin["description"] if rule else "Retired images, labelled by the majority."
    origin |= {"reviewed": "some", "description": f"{crowd} Staff decided {len(decisions):,} that a model doubted."}
    return save_label_set(
        project,
        name,
        categories_of(loop),
        all_rows(),
        source=LabelSet.Source.CROWD,
        origin=origin,
        considered=project.images.filter(retired=True).count(),
        voted=project.images.filter(counted__gt=0).count(),
    )
