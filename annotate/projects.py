"""Making and finding projects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.module_loading import import_string

from annotate.classes import ABSTAIN_WORDS, unknown_class
from annotate.models import Project, ProjectQueue
from files.errors import InputError
from files.tables import fold
from jobs.database import write_transaction

MAX_CLASSES = 500
MAX_CLASS_NAME_LENGTH = 200
MAX_VOTES = 1000
MAX_GRID_SIDE = 10
# The other columns of a table of tallies.
RESERVED_NAMES = {"image", "state", "votes", *ABSTAIN_WORDS}


@dataclass(frozen=True)
class Preset:
    """An experiment's project, registered in CROWDCUT_PRESETS."""

    title: str
    # Arguments for `create_project`.
    options: Mapping[str, Any]
    # The paper's (X, Y) and its minimum percentage per class, at which the cut-off page starts.
    cutoffs: tuple[int, int]
    minimums: tuple[int, ...]


def find_preset(name: str) -> Preset:
    if name not in settings.CROWDCUT_PRESETS:
        raise InputError(f"There is no preset {name!r}. Use one of: {', '.join(settings.CROWDCUT_PRESETS)}.")
    return import_string(settings.CROWDCUT_PRESETS[name])


def find_project(slug: str) -> Project:
    project = Project.objects.filter(slug=slug).first()
    if project is None:
        known = ", ".join(Project.objects.order_by("slug").values_list("slug", flat=True)[:20])
        advice = f"Use one of: {known}; or make" if known else "Make"
        raise InputError(f"There is no project {slug!r}. {advice} it with `crowdcut create_project`.")
    if project.status == Project.Status.DELETING:
        raise InputError(f"The project {slug!r} is being deleted.")
    return project


def create_from_preset(slug: str, preset: str, **changes: Any) -> Project:
    return create_project(slug, **{**find_preset(preset).options, **changes}, preset=preset)


def create_project(
    slug: str,
    *,
    kind: str,
    classes: Sequence[str],
    votes_needed: int,
    groups: Mapping[str, Sequence[str]] | None = None,
    grid: tuple[int, int] | None = None,
    **fields: Any,
) -> Project:
    """Check and store a project. `fields` are further fields of the model."""
    check_slug(slug)
    names = [name.strip() for name in classes]
    rows, columns = task_shape(kind, grid, len(names))
    defaults = {"title": slug, "question": _default_question(kind, names)}
    project = Project(
        slug=slug,
        kind=kind,
        rows=rows,
        columns=columns,
        classes=names,
        groups=group_positions(groups or {}, names),
        votes_needed=votes_needed,
        **{**defaults, **fields},
    )
    check_project(project)
    with write_transaction():
        if Project.objects.filter(slug=slug).exists():
            raise InputError(f"The project {slug!r} exists already. Choose another name.")
        project.save()
        ProjectQueue.objects.create(project=project)
    return project


def check_slug(slug: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", slug):
        raise InputError(f"{slug!r} cannot name a project. Use up to 60 letters, digits, hyphens and underscores.")


def check_project(project: Project) -> None:
    if not 2 <= len(project.classes) <= MAX_CLASSES:
        raise InputError(f"A project needs 2 to {MAX_CLASSES} classes, not {len(project.classes)}.")
    if not 1 <= project.votes_needed <= MAX_VOTES:
        raise InputError(f"An image can need 1 to {MAX_VOTES} votes, not {project.votes_needed}.")
    if project.guests and project.private:
        raise InputError("A private project cannot be open to guests. Choose one of the two.")
    seen = set()
    for name in [*project.classes, *project.groups]:
        if not 0 < len(name) <= MAX_CLASS_NAME_LENGTH or "\0" in name:
            raise InputError(f"The name of a class or group needs 1 to {MAX_CLASS_NAME_LENGTH} characters.")
        if fold(name) in RESERVED_NAMES:
            raise InputError(f"{name!r} names a column in tables of tallies. Call the class something else.")
        if fold(name) in seen:
            raise InputError(f"{name!r} names two classes or groups. Give each its own name.")
        seen.add(fold(name))
    try:
        project.clean_fields()
    except ValidationError as error:
        raise InputError(" ".join(f"{field}: {text[0]}" for field, text in error.message_dict.items())) from None


def task_shape(kind: str, grid: tuple[int, int] | None, classes: int) -> tuple[int, int]:
    if kind != Project.Kind.GRID:
        if grid:
            raise InputError("Only a grid project has rows and columns.")
        return 1, 1
    if classes != 2:
        raise InputError(f"A grid project has two classes, not {classes}. For more, let volunteers tag images.")
    rows, columns = grid or (6, 6)
    if not (1 <= rows <= MAX_GRID_SIDE and 1 <= columns <= MAX_GRID_SIDE):
        raise InputError(f"A grid has 1 to {MAX_GRID_SIDE} rows and columns, not {rows}x{columns}.")
    return rows, columns


def _default_question(kind: str, classes: Sequence[str]) -> str:
    return f"Which images show “{classes[0]}”?" if kind == Project.Kind.GRID else "What does this image show?"


def group_positions(groups: Mapping[str, Sequence[str]], classes: Sequence[str]) -> dict[str, list[int]]:
    return {name.strip(): _positions(members, classes) for name, members in groups.items()}


def _positions(members: Sequence[str], classes: Sequence[str]) -> list[int]:
    folded = [fold(name) for name in classes]
    if not members:
        raise InputError("A group needs at least one class.")
    for member in members:
        if fold(member) not in folded:
            raise InputError(unknown_class(member, classes))
    return sorted({folded.index(fold(member)) for member in members})
