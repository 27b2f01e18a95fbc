from dataclasses import dataclass

from annotate.models import Project, ProjectQueue


@dataclass(frozen=True)
class Progress:
    images: int
    retired: int
    open: int  # Those that volunteers can still help with.
    votes: int
    votes_missing: int
    percent: int


def progress_of(project: Project) -> Progress:
    return progress_from(project, ProjectQueue.objects.get(project=project))


def progress_from(project: Project, totals: ProjectQueue) -> Progress:
    missing = max(0, totals.open * project.votes_needed - totals.votes_on_open)
    goal = (totals.open + totals.retired) * project.votes_needed
    percent = 100 * (goal - missing) // goal if goal else 0
    return Progress(totals.images, totals.retired, totals.open, totals.votes, missing, percent)
