"""Keeping the stored scores up to date. Storing an answer does nothing for them: they follow the record."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db.models import CharField, Count, Max, QuerySet, Sum
from django.db.models.functions import Cast, Left
from django.utils import timezone

from annotate.core import tallies
from annotate.models import GoldAnswer, Participation, Project, Task, Vote
from community.core.points import Merit, crowd_merit, merit
from community.models import Score, Scoring
from files.output import batched
from jobs.database import write_transaction
from jobs.periodic import queue_once
from jobs.running import Claim
from people.models import Volunteer

# Up to this many votes given on the site, a page brings the scores up to date itself.
SMALL_SITE_VOTES = 20_000
REFRESH_AFTER = timedelta(minutes=1)
# Some changes add no row to follow, such as new gold or an import that was taken back.
REBUILD_AFTER = timedelta(days=1)
# Beyond this many new votes, finding whom they concern takes about as long as scoring everyone.
MOST_VOTES_TO_FOLLOW = 100_000
VOLUNTEERS_PER_BATCH = 20
BEGINNING = date(1970, 1, 5)  # A Monday.

Writing = Callable[[], AbstractContextManager[None]]
Key = tuple[int, int, date]  # Volunteer, project and week.


class Freshness(NamedTuple):
    behind: bool
    refreshed_at: datetime | None = None


def week_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def ensure_fresh() -> Freshness:
    """Refresh a small site's scores now, and a large one's in a job."""
    state = Scoring.objects.first()
    if state and not _needs_rebuild(state) and _cursors(state) == _ends():
        return Freshness(behind=False)
    if _scored().aggregate(votes=Sum("votes", default=0))["votes"] <= SMALL_SITE_VOTES:
        refresh(write_transaction)
        return Freshness(behind=False)
    if state is None or timezone.now() - state.refreshed_at > REFRESH_AFTER:
        queue_once(refresh_job, {}, title="Update the leaderboards", scope="community")
    return Freshness(behind=True, refreshed_at=state.refreshed_at if state else None)


def refresh_job(claim: Claim) -> dict[str, Any]:
    return {"volunteers": refresh(claim.writing)}


def refresh(writing: Writing) -> int:
    """Score again the weeks that new answers may have changed, and return of how many volunteers."""
    state, ends, now = Scoring.objects.first(), _ends(), timezone.now()
    everyone = set(_scored().values_list("volunteer", flat=True))
    if state and not _needs_rebuild(state) and 0 <= ends["last_vote"] - state.last_vote <= MOST_VOTES_TO_FOLLOW:
        due, rebuilt_at = _changed_since(state), state.rebuilt_at
    else:
        due, rebuilt_at = dict.fromkeys(everyone, BEGINNING), now
    by_week = defaultdict(list)
    for volunteer in sorted(everyone & due.keys()):
        by_week[due[volunteer]].append(volunteer)
    for week, volunteers in by_week.items():
        for batch in batched(volunteers, VOLUNTEERS_PER_BATCH):
            rescore(batch, since=week, writing=writing)
    with writing():
        Scoring.objects.update_or_create(pk=1, defaults={**ends, "refreshed_at": now, "rebuilt_at": rebuilt_at})
    return sum(map(len, by_week.values()))


def rescore(volunteers: list[int], *, since: date = BEGINNING, writing: Writing = write_transaction) -> None:
    classes = {pk: len(names) for pk, names in Project.objects.values_list("pk", "classes")}
    merits = defaultdict(list)
    # Gold has its own mix of classes and comes more often at first, so chance is worked out for it separately.
    for key, found in (*_crowd_merits(volunteers, since, classes), *_gold_merits(volunteers, since, classes)):
        merits[key].append(found)
    scores = [
        Score(
            volunteer_id=volunteer,
            project_id=project,
            week=week,
            excess=sum(part.excess for part in parts),
            variance=sum(part.variance for part in parts),
        )
        for (volunteer, project, week), parts in merits.items()
    ]
    with writing():
        Score.objects.filter(volunteer__in=volunteers, week__gte=since).delete()
        # On PostgreSQL two refreshes can meet here, with the same rows.
        Score.objects.bulk_create(scores, ignore_conflicts=True)


def _scored() -> QuerySet[Participation]:
    return Participation.objects.filter(volunteer__kind__in=[Volunteer.Kind.ACCOUNT, Volunteer.Kind.GUEST])


def _needs_rebuild(state: Scoring) -> bool:
    return timezone.now() - state.rebuilt_at > REBUILD_AFTER


def _ends() -> dict[str, int]:
    tables = {"last_vote": Vote.objects, "last_gold_answer": GoldAnswer.objects, "last_task": Task.objects}
    return {name: table.aggregate(last=Max("pk", default=0))["last"] for name, table in tables.items()}


def _cursors(state: Scoring) -> dict[str, int]:
    return {"last_vote": state.last_vote, "last_gold_answer": state.last_gold_answer, "last_task": state.last_task}


def _changed_since(state: Scoring) -> dict[int, date]:
    """Return {volunteer: the first week to score again}. A vote changes the score of all who share its image."""
    images = set(Vote.objects.filter(pk__gt=state.last_vote).values_list("image", flat=True))
    # An undone answer shows as a new task that replaces it.
    for replaced, image_ids in Task.objects.filter(pk__gt=state.last_task).values_list("replaces", "image_ids"):
        images.update(image_ids if replaced else ())
    days = set(GoldAnswer.objects.filter(pk__gt=state.last_gold_answer).values_list("participation__volunteer", _day()))
    for batch in batched(images, 5000):
        days.update(Vote.objects.filter(image__in=batch).values_list("volunteer", _day()).distinct())
    return {volunteer: week_of(date.fromisoformat(day)) for volunteer, day in sorted(days, reverse=True)}


def _day() -> Left:
    """The UTC date as text. On SQLite, Django's own date functions would call Python for every row."""
    return Left(Cast("created_at", CharField()), 10)


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _by_week(answers: QuerySet[Any], since: date, volunteer: str, project: str, *columns: str) -> dict[Key, list[Any]]:
    """Group the answers that name a class. Each row holds the label, `columns`, and how many are alike in these."""
    recent = answers.filter(created_at__gte=_start_of(since), label__isnull=False).annotate(day=_day())
    alike = recent.values_list(volunteer, project, "day", "label", *columns).annotate(Count("pk"))
    weeks = defaultdict(list)
    for volunteer_id, project_id, day, *row in alike:
        weeks[volunteer_id, project_id, week_of(date.fromisoformat(day))].append(row)
    return weeks


def _crowd_merits(volunteers: list[int], since: date, classes: dict[int, int]) -> Iterator[tuple[Key, Merit]]:
    votes = Vote.objects.filter(volunteer__in=volunteers, standing=True)
    for key, rows in _by_week(votes, since, "volunteer", "project", "status", "image__tally").items():
        labels, statuses, encoded, repeats = zip(*rows, strict=True)
        counts = np.array([tallies.decode(tally, classes[key[1]])[1:] for tally in encoded])
        yield key, crowd_merit(np.array(labels), counts, np.equal(statuses, Vote.Status.COUNTED), np.array(repeats))


def _gold_merits(volunteers: list[int], since: date, classes: dict[int, int]) -> Iterator[tuple[Key, Merit]]:
    answers = GoldAnswer.objects.filter(participation__volunteer__in=volunteers)
    owner = ("participation__volunteer", "participation__project")
    for key, rows in _by_week(answers, since, *owner, "truth", "image__gold__classes").items():
        labels, truths, right_classes, repeats = zip(*rows, strict=True)
        rightness = np.zeros((len(rows), classes[key[1]]))
        for row, truth, right in zip(rightness, truths, right_classes, strict=True):
            row[right or [truth]] = 1  # An image that is gold no more leaves only its first right class.
        yield key, merit(np.array(labels), rightness, np.array(repeats))
