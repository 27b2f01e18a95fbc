"""How a file's columns, image names and answers are matched to a project's."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from annotate.classes import unknown_class
from annotate.models import Project
from files.errors import InputError
from files.tables import Table, fold, open_table
from jobs.database import stream_rows

# The usual header of each role, in order of preference.
ROLES = {"image": ("image", "id"), "volunteer": ("volunteer",), "label": ("label",)}
OTHER_ANSWERS = "*"


class Columns:
    """A table, and which of its columns plays each role."""

    def __init__(self, path: Path, chosen: Mapping[str, str], *, expected: Iterable[str] = ()) -> None:
        for role in chosen.keys() - ROLES.keys():
            raise InputError(f"--columns takes {', '.join(ROLES)}, not {role!r}.")
        self._chosen = chosen
        usual = [name for names in ROLES.values() for name in names]
        self.table: Table = open_table(path, expected=[*usual, *chosen.values(), *expected])

    def find(self, role: str) -> int | None:
        return self.require(role) if role in self._chosen else self.table.find(*ROLES[role])

    def require(self, role: str) -> int:
        names = [self._chosen[role]] if role in self._chosen else ROLES[role]
        position = self.table.find(*names)
        if position is None:
            raise self.table.error(
                self.table.header_line,
                f"there is no column {' or '.join(map(repr, names))} among {', '.join(self.table.header[:20])}. "
                f"Name the right one with --columns {role}=NAME.",
            )
        return position


def short_names(name: str) -> list[str]:
    """The other ways to refer to an image: its file name, and either one without the extension."""
    file_name = name.rpartition("/")[2]
    extension = file_name.rfind(".")
    cut = len(file_name) - extension if extension > 0 else 0
    spellings = [file_name, file_name[: len(file_name) - cut], name[: len(name) - cut]]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != name]


class ImageFinder:
    """Finds an image by its name or, where only one fits, by a short name."""

    def __init__(self, project: Project | None) -> None:
        self._by_name: dict[str, int] = dict(stream_rows(project.images.all(), "name", "pk")) if project else {}

    @cached_property
    def _by_short_name(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        for name, image_id in self._by_name.items():
            for short in short_names(name):
                found[short] = None if short in found else image_id
        return found

    def find(self, name: str) -> int | None:
        if not name:
            raise InputError("the image has no name. Fill it in, or remove the row.")
        for spelling in (name, name.replace("\\", "/")):
            if image_id := self._by_name.get(spelling) or self._by_short_name.get(spelling):
                return image_id
            if spelling in self._by_short_name:
                fitting = [full for full in self._by_name if spelling in short_names(full)]
                raise InputError(f"{name!r} fits several images ({', '.join(fitting[:3])}). Give its whole name.")
        return None


class AnswerMap:
    """Turns a file's answers into names from a list, following --map."""

    def __init__(
        self, renames: Mapping[str, str], known: Sequence[str] | None, *, suggested: Sequence[str] = ()
    ) -> None:
        """Without `known`, every answer is taken, in the spelling that it first had. Errors list `suggested`."""
        self._suggested = suggested or known or []
        self._open = known is None
        self._names = {fold(name): name for name in known or []}
        self._renames = {fold(source): target.strip() for source, target in renames.items()}
        for target in filter(None, self._renames.values()):
            if not self._open and fold(target) not in self._names:
                raise InputError(f"--map: {unknown_class(target, self._suggested)}")

    def mentions(self, answer: str) -> bool:
        return fold(answer) in self._renames

    def knows(self, answer: str) -> bool:
        return self.mentions(answer) or (not self._open and fold(answer) in self._names)

    def translate(self, answer: str) -> str | None:
        """Return the name that the answer stands for, or None if it is to be dropped."""
        fallback = answer if self.knows(answer) else self._renames.get(OTHER_ANSWERS, answer)
        target = self._renames.get(fold(answer), fallback)
        if not target:
            return None
        if not self._open and fold(target) not in self._names:
            advice = f"Or translate it with --map '{answer}=CLASS', or drop it with --map '{answer}='."
            raise InputError(f"{unknown_class(answer, self._suggested)} {advice}")
        return self._names.setdefault(fold(target), target)
