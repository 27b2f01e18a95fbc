"""Label sets from a table (image,label), or from a folder with a subfolder per class."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aggregate.label_sets import add_missing_labels, summary_of
from aggregate.models import LabelSet
from annotate.classes import Category, all_categories, named_categories, rest_of
from annotate.importers.names import AnswerMap, Columns, ImageFinder
from annotate.models import Project
from files.errors import InputError
from files.folders import has_image_extension, list_members
from files.tables import fold

# Where a label stands, the names that its image may have, and the label.
Entry = tuple[str, list[str], str]


def import_labels(
    project: Project,
    name: str,
    path: Path,
    *,
    skip_unknown: bool = False,
    renames: dict[str, str] | None = None,
    columns: dict[str, str] | None = None,
) -> dict[str, Any]:
    categories = all_categories(project)
    answers = AnswerMap(
        renames or {},
        [category.name for category in categories.values()],
        suggested=[category.name for category in named_categories(project)],
    )
    finder = ImageFinder(project)
    labels: dict[int, Category] = {}
    left_out = Counter(dropped=0, skipped=0, blank=0)
    for place, spellings, answer in _from_folder(path) if path.is_dir() else _from_table(path, columns or {}):
        try:
            if not answer:
                left_out["blank"] += 1
            elif (label := answers.translate(answer)) is None:
                left_out["dropped"] += 1
            elif (image := next(filter(None, map(finder.find, spellings)), None)) is None:
                if not skip_unknown:
                    advice = "Import the images first, or add --skip-unknown to leave it out."
                    raise InputError(f"the project has no image {spellings[0]!r}. {advice}")
                left_out["skipped"] += 1
            elif labels.setdefault(image, categories[fold(label)]).name != label:
                raise InputError(f"{spellings[0]!r} is both {labels[image].name} and {label}. Keep one.")
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    if not labels:
        raise InputError(f"{path.name} labels none of the project's images.")
    present = set(labels.values())
    # A lone class gets its counterpart, so that messages can say what is missing.
    lone = [category for category in present if len(present) == 1 and len(category.members) < len(project.classes)]
    origin = {"method": "import", "file": path.name, "description": f"Imported from {path.name}."}
    label_set, added = add_missing_labels(
        project,
        name,
        labels,
        source=LabelSet.Source.FILE,
        origin=origin,
        always=[rest_of(project, one) for one in lone],
    )
    return {**summary_of(label_set), "added": added, **left_out}


def _from_table(path: Path, chosen: dict[str, str]) -> Iterator[Entry]:
    columns = Columns(path, chosen)
    for line, (image, label) in columns.table.rows([columns.require("image"), columns.require("label")]):
        yield f"{columns.table.name}, line {line}", [image], label


def _from_folder(path: Path) -> Iterator[Entry]:
    for member in list_members(path):
        folder, slash, below = member.name.partition("/")
        if slash and has_image_extension(below):
            yield str(path / member.name), [member.name, below, below.rpartition("/")[2]], folder
