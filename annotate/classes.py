"""Classes, groups, and "the rest": the things that a label can name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annotate.models import Project
from files.errors import InputError
from files.tables import fold

REST_PREFIX = "not-"
ABSTAIN_WORDS = ("abstain", "no_vote")


@dataclass(frozen=True)
class Category:
    """A class, a group, or the rest of either, with the positions of the project's classes that it covers."""

    name: str
    members: tuple[int, ...]


def named_categories(project: Project) -> list[Category]:
    classes = [Category(name, (position,)) for position, name in enumerate(project.classes)]
    return classes + [Category(name, tuple(members)) for name, members in project.groups.items()]


def rest_of(project: Project, category: Category) -> Category:
    members = tuple(position for position in range(len(project.classes)) if position not in category.members)
    if not members:
        raise InputError(f"{category.name!r} covers every class, so there is nothing to set it against.")
    return Category(project.classes[members[0]] if len(members) == 1 else REST_PREFIX + category.name, members)


def all_categories(project: Project) -> dict[str, Category]:
    """Everything that a label can name, by its folded name."""
    named = named_categories(project)
    rests = [rest_of(project, category) for category in named if len(category.members) < len(project.classes)]
    return {fold(category.name): category for category in rests + named}


def find_category(project: Project, name: str) -> Category:
    category = all_categories(project).get(fold(name))
    if category is None:
        raise InputError(unknown_class(name, [category.name for category in named_categories(project)]))
    return category


def unknown_class(name: str, known: Iterable[str]) -> str:
    return f"{name!r} is not a class of this project. Use one of: {', '.join(known)}."


def default_positive(project: Project) -> str | None:
    return project.classes[0] if len(project.classes) == 2 and project.classes_in_order else None


def positive_and_rest(project: Project, positive: str | None) -> tuple[Category, Category]:
    """Resolve `--positive`."""
    name = positive or default_positive(project)
    if name is None:
        choices = ", ".join(category.name for category in named_categories(project))
        raise InputError(f"Say which class or group is the positive one, with --positive: {choices}.")
    category = find_category(project, name)
    return category, rest_of(project, category)


def name_of(project: Project, members: Sequence[int]) -> str:
    """Today's name for a set of classes."""
    for category in [*named_categories(project), *all_categories(project).values()]:
        if set(category.members) == set(members):
            return category.name
    return " / ".join(project.classes[position] for position in members)


def parse_labels(project: Project, labels: Sequence[str | None], *, images: int) -> list[int | None]:
    """Turn an answer's class names into positions. None stays None: an abstention."""
    if len(labels) != images:
        raise InputError(f"The task has {images} images, but the answer has {len(labels)} labels.")
    known = {fold(name): position for position, name in enumerate(project.classes)}
    positions: dict[str | None, int | None] = {None: None}
    for label in set(labels):
        if label is not None:
            if fold(label) not in known:
                raise InputError(unknown_class(label, project.classes))
            positions[label] = known[fold(label)]
    return [positions[label] for label in labels]
