"""Ranking people and teams by their stored scores."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import QuerySet, Sum
from django.utils import timezone

from annotate.access import UNLISTED
from annotate.models import Project
from community.core.points import points
from community.models import Score
from community.scores import week_of
from people.models import Team, User, Volunteer

SHOWN_PLACES = 20


@dataclass(frozen=True)
class Place:
    rank: int  # Equal points share one.
    name: str
    points: int
    is_own: bool


@dataclass(frozen=True)
class Board:
    people: list[Place]
    teams: list[Place]
    own_points: int


def board(project: Project | None, *, this_week: bool, viewer: Volunteer | None) -> Board:
    """The best of one project, or of all public ones, and the viewer's own place. Only accounts are listed."""
    public = Project.objects.filter(private=False).exclude(status__in=UNLISTED)
    scores = Score.objects.filter(project=project) if project else Score.objects.filter(project__in=public)
    if this_week:
        scores = scores.filter(week=week_of(timezone.now().date()))
    earned = points_by(scores, "volunteer")
    accounts = User.objects.filter(is_active=True, volunteer__isnull=False)
    people, teams = Counter[str](), Counter[int]()
    for volunteer, name, team in accounts.values_list("volunteer", "username", "team"):
        people[name] = earned.get(volunteer, 0)
        teams[team] += people[name]
    user = viewer.user if viewer else None
    return Board(
        people=_places(people, own=user.username if user else None),
        teams=_places(
            Counter({name: teams[team] for team, name in Team.objects.values_list("pk", "name")}),
            own=user.team.name if user and user.team else None,
        ),
        own_points=earned.get(viewer.pk, 0) if viewer else 0,
    )


def points_by(scores: QuerySet[Score], field: str) -> dict[int, int]:
    sums = scores.values_list(field).annotate(Sum("excess"), Sum("variance"))
    return {key: points(excess, variance) for key, excess, variance in sums}


def _places(earned: Counter[str], *, own: str | None) -> list[Place]:
    ranked = sorted((+earned).items(), key=lambda entry: (-entry[1], entry[0]))
    ranks: dict[int, int] = {}
    places = []
    for position, (name, total) in enumerate(ranked, 1):
        rank = ranks.setdefault(total, position)
        if position <= SHOWN_PLACES or name == own:
            places.append(Place(rank, name, total, name == own))
    return places
