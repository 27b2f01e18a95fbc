"""Zooniverse's classification export: a row each time that a person finished a subject."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from annotate.importers.names import whole_number
from annotate.importers.questions import Export, Kind, Version, storable
from annotate.importers.times import microseconds
from files.errors import InputError
from files.tables import Table

REQUIRED = ("annotations", "subject_data", "user_name", "workflow_id", "workflow_version", "created_at")
# Early exports lack the first two.
OPTIONAL = ("classification_id", "subject_ids", "workflow_name")
LOGGED_OUT = "not-logged-in-"
MEMBERS = "#group_subject_ids"
CLICKED, NOT_CLICKED = "clicked", "not clicked"
EXPORTER_FAILED = "unknown answer label"
MARKDOWN_IMAGE = re.compile(r"!\[[^\]]{0,500}\]\([^)]{0,2000}\)")
# A vote's origin is its classification's id times this, plus its cell in a grid.
MAX_CELLS = 1024


def is_export(table: Table) -> bool:
    return table.find("annotations") is not None and table.find("workflow_id", "subject_data") is not None


def read_export(table: Table, export: Export) -> Iterator[int]:
    """Fill `export`, yielding each line's number."""
    places = {name: place for name in (*REQUIRED, *OPTIONAL) if (place := table.find(name)) is not None}
    if missing := [name for name in REQUIRED if name not in places]:
        cause = f"this Zooniverse export lacks the column {missing[0]!r}. Use the file as Zooniverse made it."
        raise table.error(table.header_line, cause)
    if "classification_id" not in places and (metadata := table.find("metadata")) is not None:
        places["metadata"] = metadata
    for line, cells in table.rows(list(places.values())):
        try:
            _Classification(export, dict(zip(places, cells, strict=True)), table.place(line)).read()
        except InputError as error:
            raise table.error(line, str(error)) from None
        yield line


class _Classification:
    def __init__(self, export: Export, row: dict[str, str], place: str) -> None:
        self.export, self.row, self.place = export, row, place
        self.person = _person(row["user_name"])
        self.time_us = microseconds(row["created_at"])
        listed = row.get("subject_ids")
        ids = listed.split(";") if listed else self.json("subject_data", dict)
        self.subjects = [str(_id("subject_ids", subject)) for subject in ids]
        if "classification_id" in row:
            self.origin = MAX_CELLS * _id("classification_id", row["classification_id"])
        else:  # What stays the same between exports stands in for the id.
            stable = [self.time_us, self.subjects, row["annotations"], row.get("metadata"), row["user_name"]]
            self.origin = MAX_CELLS * int(_digest(repr(stable[:-1] if self.logged_out else stable))[:13], 16)

    @property
    def logged_out(self) -> bool:
        return self.row["user_name"].startswith(LOGGED_OUT)

    def json(self, column: str, kind: type) -> Any:
        try:
            if isinstance(value := json.loads(self.row[column]), kind):
                return value
        except (ValueError, RecursionError):
            pass
        raise InputError(
            f"`{column}` is not the JSON that Zooniverse writes. A spreadsheet may have cut the cell short, "
            "so use the file as Zooniverse made it."
        )

    def fields(self) -> dict[str, Any]:
        fields = self.json("subject_data", dict).get(self.subjects[0])
        return fields if isinstance(fields, dict) else {}

    def read(self) -> None:
        row = self.row
        workflow = str(_id("workflow_id", row["workflow_id"]))
        # A spreadsheet takes the version for a number, and may give it a decimal comma.
        name = row["workflow_version"].replace(",", ".")
        for annotation in _flattened(self.json("annotations", list)):
            wording = annotation.get("task_label")
            version = self.export.version(
                str(annotation["task"]),
                wording if isinstance(wording, str) else "",
                workflow=workflow,
                title=row.get("workflow_name", ""),
                name=name,
            )
            self._read_answer(version, annotation)

    def _read_answer(self, version: Version, annotation: dict[str, Any]) -> None:
        kind = self._kind_of(annotation)
        value: Any = annotation.get("value")
        if kind is Kind.UNANSWERED:
            version.left_out["unanswered"] += 1
        elif kind is Kind.GRID:
            version.count(self._read_grid(version, value))
        else:
            version.count(kind)
            if kind is Kind.SINGLE:
                self._vote(version, [value])
            elif kind is Kind.SURVEY:
                self._vote(version, [str(entry["choice"]) for entry in value])

    def _kind_of(self, annotation: dict[str, Any]) -> Kind:
        """An annotation seldom names its task's type, so go by its shape."""
        value, named = annotation.get("value"), annotation.get("taskType")
        if value is None or value == "":
            return Kind.UNANSWERED
        if isinstance(value, str):
            # Only the order of its keys tells free text from a chosen answer.
            text = list(annotation)[:3] == ["task", "value", "task_label"]
            return Kind.TEXT if text or named == "text" else Kind.SINGLE
        if not isinstance(value, list):
            return Kind.OTHER
        keys = set.intersection(*(set(entry) if isinstance(entry, dict) else set() for entry in value or [None]))
        if named == "subjectGroupComparison" or {"index", "subject"} <= keys:
            return Kind.GRID
        if named is None and MEMBERS in self.row["subject_data"] and all(type(entry) is int for entry in value):
            return Kind.GRID
        if not value:
            return Kind.UNANSWERED
        if "choice" in keys:
            return Kind.SURVEY
        if isinstance(value[0], str):
            return Kind.MULTIPLE
        return Kind.DRAWING if keys & {"tool", "toolIndex", "toolType", "frame", "x"} else Kind.OTHER

    def _vote(self, version: Version, answers: list[Any]) -> None:
        if len(answers) > 1:
            version.left_out["several_choices"] += 1
        elif len(self.subjects) != 1:
            version.left_out["several_subjects"] += 1
        elif (answer := _plain(answers[0])) == EXPORTER_FAILED:
            version.left_out["lost_answers"] += 1
        else:
            (subject,) = self.subjects
            if subject not in self.export.subjects:
                self.export.add_subject(subject, self.place, subject, self.fields())
            self.export.add_vote(version, subject, self.person, answer, self.origin, self.time_us)

    def _read_grid(self, version: Version, cells: list[Any]) -> Kind:
        """Only the clicked cells are listed, so the votes on the others come from the list of members."""
        listed = self.fields().get(MEMBERS) if self.subjects else None
        if not listed:
            return Kind.BARE_GRID
        members = str(listed).split("-")
        clicked = {_cell_of(cell, members) for cell in cells}
        if None in clicked or len(members) > MAX_CELLS or not all(member.isdecimal() for member in members):
            return Kind.ODD_GRID
        for cell, member in enumerate(members):
            # The file says nothing of a member but its id, so it is kept apart from a subject that has fields.
            if (key := f"+{member}") not in self.export.subjects:
                self.export.add_subject(key, self.place, member, {})
            answer = CLICKED if cell in clicked else NOT_CLICKED
            self.export.add_vote(version, key, self.person, answer, self.origin + cell, self.time_us)
        return Kind.GRID


def _cell_of(clicked: Any, members: list[str]) -> int | None:
    index = clicked.get("index") if isinstance(clicked, dict) else clicked
    if type(index) is not int or not 0 <= index < len(members):
        return None
    agrees = not isinstance(clicked, dict) or str(clicked.get("subject", members[index])) == members[index]
    return index if agrees else None


def _flattened(annotations: list[Any]) -> Iterator[dict[str, Any]]:
    """Yield the annotations, with those inside a combo in its place."""
    for annotation in annotations:
        if not _is_annotation(annotation):
            raise InputError("an entry of `annotations` names no task. Use the file as Zooniverse made it.")
        value = annotation.get("value")
        if isinstance(value, list) and value and all(map(_is_annotation, value)):
            yield from value
        else:
            yield annotation


def _is_annotation(entry: Any) -> bool:
    return isinstance(entry, dict) and "task" in entry


def _id(column: str, cell: str) -> int:
    number = whole_number(cell.strip())
    if number is None:
        raise InputError(f"`{column}` is {cell!r}, not a whole number. Use the file as Zooniverse made it.")
    return number


@lru_cache(maxsize=4096)
def _plain(answer: str) -> str:
    """Take the pictures out of an answer, unless they are all that it has."""
    return storable(MARKDOWN_IMAGE.sub("", answer).strip() or answer.strip())


@lru_cache(maxsize=4096)
def _person(user_name: str) -> str:
    """A login may be somebody's real name, so only its digest is kept."""
    if not user_name:
        raise InputError("`user_name` is empty, so a person's repeats cannot be told. Fill it in.")
    return user_name if user_name.startswith(LOGGED_OUT) else f"zooniverse-{_digest(user_name)[:20]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
