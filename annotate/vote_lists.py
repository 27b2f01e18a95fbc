"""Finding votes. Those of an unfinished import may yet be taken back, so no list holds them."""

from django.db.models import Max, QuerySet

from annotate.classes import find_category
from annotate.importers.unfinished import require_finished_imports
from annotate.models import Image, Project, Vote
from jobs.models import Job

STATUS_NAMES = {status.value: status.name.lower() for status in Vote.Status if status != Vote.Status.UNSEEN}


def settled_votes(project: Project, *, image: int | None = None) -> QuerySet[Vote]:
    """The votes that have been cast so far, or those on one image. Refuses while an import is unfinished."""
    # The bound is read before the check, so an import that passes it either is done or lies wholly beyond it.
    last_id = Vote.objects.aggregate(last=Max("pk"))["last"] or 0
    require_finished_imports(project)
    if image is None:
        return cast_votes(project.votes.filter(pk__lte=last_id))
    # Given the vote's own project, SQLite would walk through all its votes, to keep them in order.
    return cast_votes(Vote.objects.filter(image=image, image__project=project, pk__lte=last_id))


def cast_votes(votes: QuerySet[Vote]) -> QuerySet[Vote]:
    """Leave out the rows that only note an image that did not load."""
    return votes.exclude(status=Vote.Status.UNSEEN)


def filter_votes(
    project: Project,
    *,
    image: int | None = None,
    volunteer: str | None = None,
    label: str | None = None,
    status: Vote.Status | None = None,
) -> QuerySet[Vote]:
    """`volunteer` is a pseudonym, and `label` a class or group."""
    votes = settled_votes(project, image=image)
    if volunteer is not None:
        votes = votes.filter(volunteer__pseudonym=volunteer)
    if label is not None:
        votes = votes.filter(label__in=find_category(project, label).members)
    return votes if status is None else votes.filter(status=status)


def votes_on(image: Image) -> QuerySet[Vote]:
    unfinished = Job.objects.filter(scope=image.project.scope).exclude(state=Job.State.DONE)
    return cast_votes(image.votes.exclude(job__in=unfinished)).order_by("pk")
