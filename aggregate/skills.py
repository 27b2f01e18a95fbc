"""Keeping volunteers' stored figures up to date. Storing an answer does nothing for them: they follow the record."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import Sum
from django.utils import timezone

from aggregate.balance import balance_of
from aggregate.core import skill
from aggregate.core.agreement import winning_votes
from aggregate.core.crowd import ABSTAIN
from aggregate.cutoffs import as_cast, take_census
from aggregate.models import Skill, SkillSurvey
from aggregate.vote_arrays import (
    LABEL_OR_ABSTAIN,
    Report,
    is_small,
    load_gold_answers,
    load_votes,
    number_ids,
    read_columns,
)
from annotate.models import Project, ProjectQueue, Task, Vote
from community.scores import REFRESH_AFTER, Writing
from jobs.database import paced, write_transaction
from jobs.periodic import queue_once
from jobs.running import Claim

# Speed is taken from a volunteer's latest tasks.
RECENT_TASKS = 100
FIGURES = [field.name for field in Skill._meta.fields if not field.is_relation and not field.primary_key]


def current_survey(project: Project) -> tuple[SkillSurvey, bool]:
    """Refresh a small project's figures now, and a large one's in a job. Also says whether they are behind."""
    survey = SkillSurvey.objects.filter(project=project).first() or SkillSurvey(project=project)
    if survey.basis == _basis(project):
        return survey, False
    if is_small(project):
        return refresh(project, write_transaction, lambda *_: None), False
    if survey.taken_at is None or timezone.now() - survey.taken_at > REFRESH_AFTER:
        if not survey.wanted:
            with write_transaction():
                SkillSurvey.objects.update_or_create(project=project, defaults={"wanted": True})
        queue_once(refresh_job, {}, title="Work out volunteers' skill", scope="skills")
    return survey, True


def refresh_job(claim: Claim) -> dict[str, Any]:
    projects = 0
    wanted = SkillSurvey.objects.filter(wanted=True).exclude(project__status=Project.Status.DELETING)
    while survey := wanted.first():
        refresh(survey.project, claim.writing, claim.report)
        projects += 1
    return {"projects": projects}


def refresh(project: Project, writing: Writing, report: Report) -> SkillSurvey:
    basis, speeds = _basis(project), _speeds(project, report)
    steady = [seconds for tasks, seconds in speeds.values() if tasks >= skill.TIMED_TASKS]
    typical_s = float(np.median(steady)) if steady else None
    too_fast_s = skill.too_fast_s(typical_s, images_per_task=project.task_size)
    gone = set(project.skills.values_list("volunteer", flat=True))
    for batch in paced(_skills(project, report), largest=1000):
        for row in batch:
            row.timed_tasks, row.task_s = speeds.get(row.volunteer_id, (0, None))
            row.too_fast = row.timed_tasks >= skill.TIMED_TASKS and speeds[row.volunteer_id][1] < too_fast_s
            gone.discard(row.volunteer_id)
        with writing():
            Skill.objects.bulk_create(
                batch, update_conflicts=True, unique_fields=["project", "volunteer"], update_fields=FIGURES
            )
    for volunteers in paced(gone, largest=1000):
        with writing():
            project.skills.filter(volunteer__in=volunteers).delete()
    retired = take_census(project, None)
    figures = {
        "alpha": balance_of(project).alpha,
        "wins": winning_votes(as_cast(project, retired.tallies), retired.images).tolist(),
        "typical_task_s": typical_s,
    }
    with writing():
        state = {"wanted": False, "taken_at": timezone.now(), "basis": basis}
        return SkillSurvey.objects.update_or_create(project=project, defaults=state | figures)[0]


def _basis(project: Project) -> list[int]:
    totals = ProjectQueue.objects.values_list("last_change", "votes", "retired", "open").get(project=project)
    # An answer to a task of nothing but gold changes no vote.
    return [*totals, project.participations.aggregate(answers=Sum("answers", default=0))["answers"]]


def _speeds(project: Project, report: Report) -> dict[int, tuple[int, float]]:
    """Return {volunteer: (timed tasks, their median seconds)}."""
    speeds = {}
    active = list(project.participations.filter(answers__gt=1).values_list("pk", "volunteer"))
    for done, (participation, volunteer) in enumerate(active):
        report("Timing tasks", done, len(active))
        answered = Task.objects.filter(participation=participation, state=Task.State.ANSWERED).order_by("-pk")
        tasks = sorted(answered.values_list("answered_at", "handed_at")[: RECENT_TASKS + 1])
        if len(tasks) > 1:
            answered_s, handed_s = np.array([[end.timestamp(), start.timestamp()] for end, start in tasks if end]).T
            speeds[volunteer] = (len(tasks) - 1, float(np.median(skill.task_seconds(handed_s, answered_s))))
    return speeds


def _skills(project: Project, report: Report) -> Iterator[Skill]:
    """Yield the figures, but for speed, of everyone with a vote that stands or an answer to gold."""
    volunteer, reference, label = _votes_with_reference(project, report)
    gold = load_gold_answers(project)
    volunteer_ids, (volunteer, gold_volunteer) = number_ids(volunteer, gold.volunteer)
    shape = {"volunteers": len(volunteer_ids), "classes": len(project.classes)}
    votes = np.bincount(volunteer, minlength=len(volunteer_ids))
    abstentions = np.bincount(volunteer[label == ABSTAIN], minlength=len(volunteer_ids))
    matrices = zip(
        skill.confusions(volunteer, reference, label, **shape),
        skill.confusions(gold_volunteer, gold.truth.argmax(axis=1), gold.label, **shape),
        strict=True,
    )
    for number, (with_others, with_gold) in enumerate(matrices):
        report("Comparing answers", number, len(volunteer_ids))
        # Gold has the last word where there is enough of it, since the others may be the ones who are wrong.
        judged_by = with_others if skill.is_at_chance(with_gold) is None else with_gold
        yield Skill(
            project=project,
            volunteer_id=int(volunteer_ids[number]),
            votes=int(votes[number]),
            abstentions=int(abstentions[number]),
            compared=int(with_others[:, 1:].sum()),
            agreement=skill.accuracy(with_others),
            kappa=skill.kappa(with_others),
            gold_answers=int(with_gold[:, 1:].sum()),
            gold_accuracy=skill.accuracy(with_gold),
            one_answer=skill.gives_one_answer(judged_by),
            at_chance=bool(skill.is_at_chance(judged_by)),
            against_others=_cells(with_others),
            against_gold=_cells(with_gold),
        )


def _votes_with_reference(project: Project, report: Report) -> list[np.ndarray]:
    """Return for each vote that stands its volunteer's id, the majority of the other counted votes, and its label."""
    loaded = load_votes(project, report)
    votes, counts = loaded.votes, loaded.votes.counts()
    reference = skill.others_majority(counts, votes.image, votes.label)
    counted = loaded.volunteer_ids.astype(np.int32)[votes.volunteer], reference, votes.label

    set_aside = project.votes.filter(status__in=[Vote.Status.LATE, Vote.Status.EXCLUDED])
    columns = ["image", "volunteer", LABEL_OR_ABSTAIN]
    image, volunteer, label = read_columns(set_aside, columns, within=project.votes.all())
    known = np.isin(image, loaded.image_ids)
    positions = np.searchsorted(loaded.image_ids, image[known])
    reference = np.full(len(image), skill.NO_REFERENCE, np.int16)
    reference[known] = skill.others_majority(counts, positions, np.full(len(positions), ABSTAIN))
    return [np.concatenate(pair) for pair in zip(counted, (volunteer, reference, label), strict=True)]


def _cells(confusion: np.ndarray) -> list[list[int]]:
    return np.column_stack([np.argwhere(confusion), confusion[confusion > 0]]).tolist()


def confusion_of(cells: list[list[int]], classes: int) -> np.ndarray:
    confusion = np.zeros((classes, 1 + classes), np.int64)
    for row, column, answers in cells:
        confusion[row, column] = answers
    return confusion
