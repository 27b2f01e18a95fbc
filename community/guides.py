"""A project's tutorial and field guide: its preset's or a generic one, until staff edit it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from annotate.models import Project
from community.models import EditedGuide
from files.errors import InputError
from jobs.database import write_transaction

if TYPE_CHECKING:
    import numpy as np
    from django_stubs_ext import StrOrPromise

MAX_STEPS = 12
MAX_PICTURES = 12

# An image's id, or the name of a drawing of the preset: its kind and a number, as in "full-0".
PictureKey = int | str


@dataclass(frozen=True)
class Section:
    """A step of the tutorial, or the field guide's entry for a class."""

    title: "StrOrPromise" = ""
    text: "StrOrPromise" = ""
    pictures: Sequence[PictureKey] = ()


@dataclass(frozen=True)
class Guide:
    steps: Sequence[Section]
    classes: Sequence[Section] = ()  # In the order of the project's classes.


@dataclass(frozen=True)
class PresetGuide:
    """An experiment's guide, registered in CROWDCUT_GUIDES under the name of its preset."""

    guide: Guide
    # (kind, number) -> a simulated example as RGB bytes.
    draw: "Callable[[str, int], np.ndarray]"
    captions: "Mapping[str, StrOrPromise]" = field(default_factory=dict)  # By kind.


GRID_STEP = Section(
    _("Mark the exceptions"),
    _(
        "You see a grid of pictures. Say what most of them are, then click or tap those that are different, and "
        "send. Under each picture stands the class that it will get.\n\n"
        "If they are all alike, one of the two “All” buttons answers at once. Press and hold a picture, or "
        "right-click it, to enlarge it."
    ),
)
TAG_STEP = Section(
    _("Choose a class"),
    _(
        "You see one picture at a time. Press the button of the class that fits best, or its key, and the next "
        "picture appears.\n\n"
        "Zoom, contrast and invert help with faint pictures. If you still cannot decide, choose “Can’t tell”."
    ),
)
LAST_STEP = Section(
    _("Your best guess is enough"),
    _(
        "Your answers are combined with those of other volunteers, so one slip does no harm, and Undo takes back "
        "your last answer. The field guide is at hand while you label.\n\n"
        "Star a picture to keep it on your own page, or flag it for the staff if it is broken or interesting."
    ),
)


def preset_guide(project: Project) -> PresetGuide | None:
    path = settings.CROWDCUT_GUIDES.get(project.preset)
    return import_string(path) if path else None


def guide_of(project: Project) -> Guide:
    """It has one entry for each class, with today's name of the class as its title."""
    if edited := EditedGuide.objects.filter(project=project).first():
        guide = Guide([Section(**step) for step in edited.steps], [Section(**entry) for entry in edited.classes])
    elif preset := preset_guide(project):
        guide = preset.guide
    else:
        guide = Guide([GRID_STEP if project.kind == Project.Kind.GRID else TAG_STEP, LAST_STEP])
    entries = [*guide.classes, *[Section()] * len(project.classes)]
    return Guide(guide.steps, [replace(entries[label], title=name) for label, name in enumerate(project.classes)])


def save_section(project: Project, part: str, position: int, section: Section) -> None:
    """Replace a section of the `steps` or `classes`. The position after the last step adds one."""
    if len(section.pictures) > MAX_PICTURES:
        raise InputError(_("Choose at most %(most)d pictures.") % {"most": MAX_PICTURES})
    with write_transaction():
        guide = guide_of(project)
        sections = list(getattr(guide, part))
        sections[position : position + 1] = [section]
        changes: dict[str, Any] = {part: sections}
        _store(project, replace(guide, **changes))


def move_step(project: Project, position: int, *, to: int | None) -> None:
    """Put a step in another place or, with none, remove it."""
    with write_transaction():
        guide = guide_of(project)
        steps = list(guide.steps)
        if not 0 <= position < len(steps):
            raise InputError(_("That step is no longer there."))
        step = steps.pop(position)
        if to is not None:
            steps.insert(max(to, 0), step)
        _store(project, replace(guide, steps=steps))


def _store(project: Project, guide: Guide) -> None:
    if len(guide.steps) > MAX_STEPS:
        raise InputError(_("A tutorial can have %(most)d steps. Remove one first.") % {"most": MAX_STEPS})

    def as_json(sections: Sequence[Section]) -> list[dict[str, Any]]:
        return [{"title": str(each.title), "text": str(each.text), "pictures": each.pictures} for each in sections]

    parts = {"steps": as_json(guide.steps), "classes": as_json(guide.classes)}
    EditedGuide.objects.update_or_create(project=project, defaults=parts)
