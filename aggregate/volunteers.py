"""A project's volunteers as its staff see them, and excluding one."""

from typing import Any

import numpy as np
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from django.db.models.functions import Coalesce, Lower

from aggregate.core.agreement import winning_spread
from aggregate.models import Skill, SkillSurvey
from annotate.classes import named_categories
from annotate.exclusion import set_excluded
from annotate.models import Project, Vote
from files.errors import ConflictError
from jobs.database import write_transaction
from jobs.models import Job
from jobs.running import Claim, run
from jobs.services import create_job, dotted_path
from people.models import Volunteer

ORDERS = ("name", "votes", "agreement", "kappa", "gold_accuracy", "task_s")
# The CREDO paper kept the signals on which four of its five judges agreed.
CLEAR_WIN_PERCENT = 80
# Up to this many votes are recounted while the request waits.
QUICK_RECOUNT_VOTES = 2000


def find_skills(
    project: Project, *, search: str = "", signs: bool | None = None, excluded: bool | None = None
) -> QuerySet[Any]:
    """Stored figures with the volunteer's `name` and `excluded`.

    Only an account that has labelled here is named. Anyone can import a file of pseudonyms.
    """
    here = project.participations.filter(volunteer=OuterRef("volunteer"))
    account = Case(When(Exists(here.filter(answers__gt=0)), then="volunteer__user__username"))
    skills = Skill.objects.filter(project=project).select_related("volunteer")
    found = skills.annotate(name=Coalesce(account, "volunteer__pseudonym"), excluded=Exists(here.filter(excluded=True)))
    if search:
        found = found.filter(Q(name__icontains=search) | Q(volunteer__pseudonym=search) | Q(volunteer__name=search))
    if signs is not None:
        any_sign = Q(one_answer=True) | Q(at_chance=True) | Q(too_fast=True)
        found = found.filter(any_sign if signs else ~any_sign)
    return found if excluded is None else found.filter(Q(excluded=excluded))


def in_order(skills: QuerySet[Any], order: str) -> QuerySet[Any]:
    """`order` is one of ORDERS, with a minus for falling. Those without the figure come last either way."""
    column = Lower("name") if order.endswith("name") else F(order.removeprefix("-"))
    return skills.order_by((column.desc if order.startswith("-") else column.asc)(nulls_last=True), "pk")


def winning_votes_of(project: Project, survey: SkillSurvey, *, percent: int = 0) -> list[dict[str, Any]]:
    """For each class and group, over the retired images that it won with at least `percent` of their votes."""
    wins, keys = np.array(survey.wins, np.int64), ("images", "mean", "deviation")
    return [
        {"name": each.name, **dict(zip(keys, winning_spread(wins, each.members, percent=percent), strict=True))}
        for each in named_categories(project)
    ]


def volunteers_of(project: Project) -> QuerySet[Volunteer]:
    """Everyone who has taken part, whether or not the stored figures know of them yet."""
    took_part = Exists(project.participations.filter(volunteer=OuterRef("pk")))
    return Volunteer.objects.filter(took_part | Exists(_votes(project, OuterRef("pk"))))


def images_to_reopen(project: Project, volunteer: Volunteer) -> int:
    """How many retired images would fall short without the volunteer. Under the adaptive rule some may stay sure."""
    short = _votes(project, volunteer).filter(
        status=Vote.Status.COUNTED, image__retired=True, image__counted__lte=project.votes_needed
    )
    stand_in = Exists(Vote.objects.filter(image=OuterRef("image"), status=Vote.Status.LATE))
    return short.exclude(stand_in, image__counted=project.votes_needed).count()


def change_exclusion(project: Project, volunteer: Volunteer, excluded: bool) -> Job:
    """Recount a few votes now, and queue many. Either way it is a job, so that a crash cannot leave it half done."""
    background = _votes(project, volunteer)[: QUICK_RECOUNT_VOTES + 1].count() > QUICK_RECOUNT_VOTES
    with write_transaction():
        if (earlier := latest_exclusion_job(project, volunteer)) and earlier.is_active:
            raise ConflictError(f"Job {earlier.pk} is still recounting this volunteer's votes. Wait for it to end.")
        job = create_job(
            exclusion_job,
            {"project_id": project.pk, "volunteer_id": volunteer.pk, "excluded": excluded},
            title=f"{'Exclude' if excluded else 'Include'} the votes of {volunteer.pseudonym}",
            scope=project.scope,
            background=background,
        )
    if not background:
        run(job)
        job.refresh_from_db()
    return job


def exclusion_job(claim: Claim, *, project_id: int, volunteer_id: int, excluded: bool) -> dict[str, Any]:
    claim.report("Recounting images")
    return {"votes": set_excluded(Project.objects.get(pk=project_id), Volunteer.objects.get(pk=volunteer_id), excluded)}


def latest_exclusion_job(project: Project, volunteer: Volunteer) -> Job | None:
    jobs = Job.objects.filter(scope=project.scope, handler=dotted_path(exclusion_job))
    return jobs.filter(arguments__volunteer_id=volunteer.pk).order_by("pk").last()


def _votes(project: Project, volunteer: Volunteer | OuterRef) -> QuerySet[Vote]:
    # The sum keeps SQLite from the project's index, which holds everyone's votes.
    return Vote.objects.alias(owner=F("project") + 0).filter(volunteer=volunteer, owner=project.pk)
