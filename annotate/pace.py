"""How fast votes come in, and when the project will be done at that pace. Days are in UTC."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from annotate.models import Project

FEWEST_DAYS_SHOWN, MOST_DAYS_SHOWN = 14, 90
PACE_DAYS = 7
FORESEEABLE_DAYS = 3650


@dataclass(frozen=True)
class Forecast:
    votes_per_day: float
    finish: date | None  # None if it lies too far ahead to name.


def votes_per_day(project: Project, today: date) -> list[tuple[date, int]]:
    """The latest days, those without votes included. After a long silence they end with the last vote."""
    latest = project.daily_votes.filter(votes__gt=0, day__lte=today).order_by("-day")
    votes = dict(latest.values_list("day", "votes")[:MOST_DAYS_SHOWN])
    if not votes:
        return []
    last = today if (today - max(votes)).days < FEWEST_DAYS_SHOWN else max(votes)
    length = min(max((last - min(votes)).days + 1, FEWEST_DAYS_SHOWN), MOST_DAYS_SHOWN, last.toordinal())
    days = [last - timedelta(days=back) for back in reversed(range(length))]
    return [(day, votes.get(day, 0)) for day in days]


def forecast(days: list[tuple[date, int]], votes_missing: int, today: date) -> Forecast | None:
    """Carry the last week's pace forward, or that since the first vote. None if the week had no vote."""
    ages = [((today - day).days, votes) for day, votes in days if votes]
    recent = sum(votes for age, votes in ages if age < PACE_DAYS)
    if not recent:
        return None
    pace = recent / min(max(age for age, _ in ages) + 1, PACE_DAYS)
    wait = math.ceil(votes_missing / pace)
    return Forecast(pace, today + timedelta(days=wait) if wait <= FORESEEABLE_DAYS else None)
