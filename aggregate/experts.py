"""Expert label sets: staff label a sample with the volunteers' pages, blind to the votes, and cast no vote."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from aggregate.census import as_counts, ready_images
from aggregate.core.cutoffs import percent_bins
from aggregate.label_sets import LabelRow, check_name, save_label_set
from aggregate.models import ExpertSample, ExpertTask, LabelSet
from annotate.classes import named_categories, parse_labels, positive_and_rest
from annotate.handout import LEASE
from annotate.importers.unfinished import require_finished_imports
from annotate.models import Project
from files.errors import ConflictError, InputError
from files.output import batched
from jobs.database import write_transaction
from jobs.rows import stream_rows
from people.models import User

MAX_SAMPLE = 20_000


def draw_expert_sample(
    project: Project,
    name: str,
    *,
    images: int | None = None,
    per_percent: int | None = None,
    positive: str | None = None,
    seed: int | None = None,
) -> ExpertSample:
    """Draw `images` at random, or `per_percent` of the retired images at each vote percentage."""
    check_name(project, name)
    if (images is None) == (per_percent is None) or (images or per_percent or 0) < 1:
        raise InputError("Give either a number of images, or a number per vote percentage, of 1 or more.")
    seed = random.randrange(2**31) if seed is None else seed
    pools, origin = _at_random(project) if images else _per_percent(project, positive)
    generator = random.Random(seed)
    wanted = images or per_percent or 0
    drawn = [(image, key) for key, pool in pools.items() for image in generator.sample(pool, min(wanted, len(pool)))]
    if not drawn:
        raise InputError(f"The project has no {'' if images else 'retired '}images with pixels to draw from.")
    if len(drawn) > MAX_SAMPLE:
        raise InputError(f"That makes {len(drawn):,} images, and a sample can have up to {MAX_SAMPLE:,}.")
    generator.shuffle(drawn)  # The order must not hint at the votes.
    with write_transaction():
        if project.expert_samples.filter(name=name).exists():
            raise ConflictError(f"The sample {name!r} exists already. Choose another name.")
        sample = project.expert_samples.create(
            name=name,
            size=len(drawn),
            origin={"method": "expert", "seed": seed, "per_percent": per_percent, **origin},
            strata={key: len(pool) for key, pool in pools.items() if key is not None},
        )
        ExpertTask.objects.bulk_create(
            ExpertTask(sample=sample, position=position, image_ids=[i for i, _ in part], strata=[k for _, k in part])
            for position, part in enumerate(batched(drawn, project.task_size))
        )
    return sample


Pools = dict[str | None, list[int]]


def _at_random(project: Project) -> tuple[Pools, dict[str, Any]]:
    pool = [image for _, image in stream_rows(project.images.unarchived().exclude(file=""), "name", "pk")]
    return {None: pool}, {"description": "A random sample, labelled by staff who did not see the votes."}


def _per_percent(project: Project, positive: str | None) -> tuple[Pools, dict[str, Any]]:
    require_finished_imports(project)
    chosen, _ = positive_and_rest(project, positive)
    by_tally = defaultdict(list)
    for _, image, tally in stream_rows(ready_images(project, None).exclude(file=""), "name", "pk", "tally"):
        by_tally[tally].append(image)
    pools: Pools = {}
    bins = percent_bins(as_counts(project, list(by_tally)), chosen.members)
    for percent, images in sorted(zip(bins.tolist(), by_tally.values(), strict=True)):
        pools.setdefault(str(percent), []).extend(images)
    description = (
        f"A sample drawn per percentage of votes for {chosen.name}, labelled by staff who did not see the votes. "
        "Each image's weight is the number of retired images that it stands for."
    )
    return pools, {"positive": chosen.name, "weighted": True, "description": description}


def live_tasks(sample: ExpertSample) -> QuerySet[ExpertTask]:
    return sample.tasks.filter(undone=False)


def images_answered(sample: ExpertSample) -> int:
    waiting = live_tasks(sample).filter(answered_at=None)
    # Only the last task can be short.
    last = waiting.order_by("-position").first()
    return sample.size - ((waiting.count() - 1) * sample.project.task_size + len(last.image_ids) if last else 0)


@contextmanager
def _locked(sample: ExpertSample) -> Iterator[None]:
    with write_transaction():
        if ExpertSample.objects.select_for_update().get(pk=sample.pk).label_set_id:
            raise ConflictError(f"The sample {sample.name} is frozen, and takes no more answers.")
        yield


def next_expert_tasks(sample: ExpertSample, expert: User, *, count: int) -> list[ExpertTask]:
    """Several experts can share a sample. A task that one has left lying passes to another."""
    now = timezone.now()
    with _locked(sample):
        waiting = live_tasks(sample).filter(answered_at=None).order_by("position")
        tasks = list(waiting.filter(expert=expert)[:count])
        free = waiting.filter(Q(expert=None) | Q(held_until__lt=now)).exclude(pk__in=[task.pk for task in tasks])
        tasks += free[: count - len(tasks)]
        waiting.filter(pk__in=[task.pk for task in tasks]).update(expert=expert, held_until=now + LEASE)
    return tasks


def answer_as_expert(
    sample: ExpertSample, expert: User, *, task_id: int, labels: Sequence[str | None], unseen: Collection[int] = ()
) -> int:
    """Store the first answer to a task, and return how many of its images got a label."""
    with _locked(sample):
        task = sample.tasks.get(pk=task_id)
        if task.answered_at is None and not task.undone:
            parsed = parse_labels(sample.project, labels, images=len(task.image_ids))
            task.labels = [None if position in unseen else label for position, label in enumerate(parsed)]
            task.expert, task.answered_at = expert, timezone.now()
            task.save()
    return 0 if task.undone else sum(label is not None for label in task.labels or [])


def undo_as_expert(sample: ExpertSample, expert: User, *, task_id: int) -> None:
    with _locked(sample):
        task = sample.tasks.get(pk=task_id)
        if task.undone:
            return
        if task != live_tasks(sample).filter(expert=expert).exclude(answered_at=None).order_by("answered_at").last():
            raise ConflictError("Only your last answer can be undone.")
        task.undone = True
        task.save()
        again = {"position": task.position, "image_ids": task.image_ids, "strata": task.strata}
        sample.tasks.create(**again, expert=expert, held_until=timezone.now() + LEASE)


def freeze_expert_sample(sample: ExpertSample) -> LabelSet:
    """Make a label set of the answers so far. The order was random, so a part is a fair sample too."""
    project = sample.project
    with _locked(sample):
        answers = [
            answer
            for task in live_tasks(sample).exclude(answered_at=None)
            for answer in zip(task.image_ids, task.labels or [], task.strata, strict=True)
        ]
        labelled = [answer for answer in answers if answer[1] is not None]
        per_stratum = Counter(key for _, _, key in labelled)
        rows = [
            LabelRow(image, label, weight=None if key is None else sample.strata[key] / per_stratum[key])
            for image, label, key in sorted(labelled)
        ]
        classes = named_categories(project)[: len(project.classes)]
        sample.label_set = label_set = save_label_set(
            project,
            sample.name,
            classes,
            rows,
            source=LabelSet.Source.EXPERT,
            origin=sample.origin,
            considered=len(answers),
        )
        sample.save()
    return label_set
