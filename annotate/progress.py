from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from annotate.models import Project


@dataclass(frozen=True)
class Progress:
    images: int
    retired: int
    open: int  # Those that volunteers can still help with.
    votes: int
    votes_missing: int
    percent: int


def progress_of(project: Project) -> Progress:
    waiting = Q(retired=False, withheld="") & ~Q(file="")
    found = project.images.aggregate(
        images=Count("pk"),
        complete=Count("pk", filter=Q(retired=True)),
        open=Count("pk", filter=waiting),
        votes=Sum("counted", default=0),
        started=Sum("counted", filter=waiting, default=0),
    )
    missing = found["open"] * project.votes_needed - found["started"]
    goal = (found["open"] + found["complete"]) * project.votes_needed
    percent = 100 * (goal - missing) // goal if goal else 0
    return Progress(found["images"], found["complete"], found["open"], found["votes"], missing, percent)
