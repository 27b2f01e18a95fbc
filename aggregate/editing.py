"""Changing a project's settings, so that its label sets, its guide and its runs stay in step with its classes."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from django.utils.translation import gettext as _

from aggregate.models import LabelSet
from aggregate.signals import classes_reworded
from annotate.classes import REST_PREFIX, named_categories
from annotate.handout import release
from annotate.ledger import open_ledger
from annotate.models import ImportedTally, Project
from annotate.projects import check_project, group_positions, task_shape
from community.guides import Section, guide_of, save_section
from files.errors import ConflictError
from files.tables import fold
from jobs.models import Job
from jobs.services import recover

PLAIN_FIELDS = ("title", "question", "story", "guests", "private", "symmetric", "stretch")


def edit_project(
    project: Project,
    *,
    classes: Sequence[str] | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    grid: tuple[int, int] | None = None,
    **fields: Any,
) -> None:
    """Change what is given, all or nothing, and bring `project` up to date.

    `classes` is the whole new list, `groups` all groups by the new names of their classes, and `fields` any of
    PLAIN_FIELDS. The status and the number of votes have services of their own.
    """
    if unknown := fields.keys() - PLAIN_FIELDS:
        raise TypeError(f"Not settings of a project: {sorted(unknown)}")
    recover()
    with open_ledger(project) as ledger:
        before = Project.objects.get(pk=project.pk)
        after = copy(before)
        for name, value in fields.items():
            setattr(after, name, value)
        if classes is not None:
            after.classes = [name.strip() for name in classes]
        moves = _moves(before, after.classes)
        _move_classes(after, moves)
        if groups is not None:
            after.groups = group_positions(groups, after.classes)
        if after.kind == Project.Kind.GRID:
            grid = grid or (before.rows, before.columns)
        after.rows, after.columns = task_shape(after.kind, grid, len(after.classes))
        check_project(after)
        if (after.classes, after.groups) != (before.classes, before.groups):
            _require_no_running_job(project)
            _reword(after, _renames(before, after, moves))
        after.save(update_fields=[*fields, "classes", "groups", "protected", "rows", "columns"])
        _move_guide_entries(before, after, moves)
        if after.task_size != before.task_size:
            release(ledger, project.tasks.filter(expires_at__isnull=False))
    project.refresh_from_db()


def classes_are_fixed(project: Project) -> bool:
    """Say whether anything holds positions in the list of classes."""
    return (
        project.votes.exists()
        or LabelSet.with_drafts.filter(project=project).exists()
        or project.expert_samples.exists()
        or ImportedTally.objects.filter(job__scope=project.scope).exists()
    )


def _moves(before: Project, classes: Sequence[str]) -> dict[int, int]:
    """Return {old position: new position}. A new name in the place of one that is gone is a rewording."""
    old, new = ([fold(name) for name in names] for names in (before.classes, classes))
    moves = {
        at: new.index(name) if name in new else at
        for at, name in enumerate(old)
        if name in new or (at < len(new) and new[at] not in old)
    }
    if any(moves.get(at) != at for at in range(len(old))) and classes_are_fixed(before):
        raise ConflictError(
            _(
                "The project has votes or labels, so its classes cannot be removed or reordered. "
                "Reword them where they stand, and add new ones at the end."
            )
        )
    return moves


def _move_classes(project: Project, moves: dict[int, int]) -> None:
    """Groups and the protected cut-off follow their classes, and end with the last of them."""

    def moved(members: Sequence[int]) -> list[int]:
        return sorted(moves[at] for at in members if at in moves)

    project.groups = {name: moved(group) for name, group in project.groups.items() if moved(group)}
    if project.protected:
        members = moved(project.protected["members"])
        has_a_rest = 0 < len(members) < len(project.classes)
        project.protected = {**project.protected, "members": members} if has_a_rest else {}


def _require_no_running_job(project: Project) -> None:
    if job := Job.objects.filter(scope=project.scope, state=Job.State.RUNNING).first():
        raise ConflictError(
            _("The job “%(title)s” is working with the present classes. Change them when it has ended.")
            % {"title": job.title}
        )


def _renames(before: Project, after: Project, moves: dict[int, int]) -> dict[str, str]:
    """A new group with the classes of one that is gone is a rewording."""
    renames = {before.classes[old]: after.classes[new] for old, new in moves.items()}
    new_groups = {tuple(group): name for name, group in after.groups.items() if name not in before.groups}
    for name, group in before.groups.items():
        if name not in after.groups and tuple(group) in new_groups:
            renames[name] = new_groups[tuple(group)]
    rests = {REST_PREFIX + old: REST_PREFIX + new for old, new in renames.items()}
    return {old: new for old, new in (rests | renames).items() if old != new}


def _reword(project: Project, renames: dict[str, str]) -> None:
    meanings = {fold(category.name): category.members for category in named_categories(project)}
    for label_set in LabelSet.with_drafts.filter(project=project):
        label_set.classes = [renames.get(name, name) for name in label_set.classes]
        for category in label_set.categories:
            if meanings.get(fold(category.name), category.members) != category.members:
                raise ConflictError(
                    _("The label set %(set)s uses “%(name)s” for other classes. Give the new meaning a new name.")
                    % {"set": label_set.name, "name": category.name}
                )
        label_set.origin = _reworded_origin(label_set.origin, renames)
        label_set.save(update_fields=["classes", "origin"])
    for sample in project.expert_samples.all():
        sample.origin = _reworded_origin(sample.origin, renames)
        sample.save(update_fields=["origin"])
    if renames:
        classes_reworded.send(sender=Project, project=project, renames=renames)


def _reworded_origin(origin: dict[str, Any], renames: dict[str, str]) -> dict[str, Any]:
    """The description is a record of what was done, and keeps its words."""
    reworded = dict(origin)
    if origin.get("positive") in renames:
        reworded["positive"] = renames[origin["positive"]]
    if "minimums" in origin:
        reworded["minimums"] = {renames.get(name, name): percent for name, percent in origin["minimums"].items()}
    return reworded


def _move_guide_entries(before: Project, after: Project, moves: dict[int, int]) -> None:
    """The field guide's entries go by position, and must follow their classes."""
    if all(moves.get(at) == at for at in range(len(before.classes))):
        return
    entries = guide_of(before).classes
    sections = {new: entries[old] for old, new in moves.items()}
    for position in range(len(after.classes)):
        save_section(after, "classes", position, sections.get(position, Section()))
