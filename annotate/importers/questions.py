"""Other tools' exports, which hold answers to many questions: take stock in one reading, then choose."""

import json
import re
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from annotate.importers.ballots import CHUNK
from annotate.importers.names import UndecidedError
from files.errors import InputError
from files.tables import fold

# What is kept of a vote until its question is chosen. All but the last two are numbers that `Export` gave out.
REPLY = np.dtype([(name, np.int64) for name in ("version", "subject", "person", "answer", "origin", "time_us")])
WORDING_SHOWN = 200


class Kind(Enum):
    """What a question asks for and, where that makes no votes, why."""

    SINGLE = ("single answer", "")
    SURVEY = ("survey", "")
    GRID = ("grid", "")
    UNANSWERED = ("never answered", "nobody answered it")
    MULTIPLE = ("multiple choice", "it takes several answers at once, and a vote is one class")
    TEXT = ("free text", "it takes free text, and a vote is one class")
    DRAWING = ("drawing", "it takes drawings, such as boxes or points, and a vote is one class for a whole image")
    BARE_GRID = (
        "grid without members",
        "it is a grid whose subject lacks #group_subject_ids, so the cells that were not clicked are unknown",
    )
    ODD_GRID = ("grid with other members", "it is a grid whose clicked cells do not fit its #group_subject_ids")
    OTHER = ("other", "its answers are not a choice of one class")

    def __init__(self, words: str, refusal: str) -> None:
        self.words, self.refusal = words, refusal


@dataclass
class Version:
    """A question in one version of its workflow."""

    number: int
    name: str
    wording: str
    kind: Kind = Kind.UNANSWERED
    answers: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def count(self, kind: Kind) -> None:
        """Count an answer. One that makes no vote rules out the version, as the rest would be a biased part."""
        self.answers += 1
        if kind is not self.kind and (self.kind is Kind.UNANSWERED or not self.kind.refusal):
            self.kind = kind


@dataclass
class Question:
    workflow: str
    workflow_name: str
    key: str
    versions: dict[str, Version] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"workflow {self.workflow}, question {self.key}" if self.workflow else f"question {self.key}"

    def usable(self) -> list[Version]:
        return [version for version in self.in_order() if not version.kind.refusal]

    def in_order(self) -> list[Version]:
        return sorted(self.versions.values(), key=lambda version: _natural(version.name))


@dataclass(frozen=True)
class Choice:
    question: Question
    versions: list[Version]


class Export:
    """The votes of a file, kept on disk as numbers, so that gigabytes are parsed once and in little memory."""

    def __init__(self, name: str, *, renames_uploads: bool = False) -> None:
        self.name, self.renames_uploads = name, renames_uploads
        self.questions: dict[tuple[str, str], Question] = {}
        self.people: dict[str, int] = {}
        self.answers: dict[str, int] = {}
        self.subjects: dict[str, int] = {}
        # What was left out whatever the question.
        self.left_out: Counter[str] = Counter()
        self._versions: dict[tuple[str, str, str], Version] = {}
        self._replies = array("q")
        self._reply_file, self._subject_file = tempfile.TemporaryFile(), tempfile.TemporaryFile("w+")  # noqa: SIM115

    def close(self) -> None:
        self._reply_file.close()
        self._subject_file.close()

    def version(self, key: str, wording: str, *, workflow: str = "", title: str = "", name: str = "") -> Version:
        version = self._versions.get((workflow, key, name))
        if version is None:
            question = self.questions.setdefault((workflow, key), Question(workflow, storable(title), storable(key)))
            version = Version(len(self._versions), name, " ".join(storable(wording).split()))
            question.versions[name] = self._versions[workflow, key, name] = version
        return version

    def add_subject(self, key: str, place: str, subject_id: str, fields: Mapping[str, Any]) -> None:
        """Record something that people voted on, with the fields of which one may name its image."""
        self.subjects[key] = len(self.subjects)
        short = {name: str(value) for name, value in fields.items() if type(value) in (str, int)}
        self._subject_file.write(json.dumps([place, subject_id, short]) + "\n")

    def add_vote(self, version: Version, subject: str, person: str, answer: str, origin: int, time_us: int) -> None:
        who = self.people.setdefault(person, len(self.people))
        what = self.answers.setdefault(answer, len(self.answers))
        self._replies.extend((version.number, self.subjects[subject], who, what, origin, time_us))
        if len(self._replies) > CHUNK:
            self._flush()

    def _flush(self) -> None:
        self._reply_file.write(self._replies)
        del self._replies[:]

    def replies(self, choice: Choice) -> Iterator[np.ndarray]:
        """Yield the chosen votes as arrays of REPLY, in the file's order."""
        self._flush()
        self._reply_file.seek(0)
        while data := self._reply_file.read(CHUNK * REPLY.itemsize):
            replies = np.frombuffer(data, REPLY)
            yield replies[np.isin(replies["version"], [version.number for version in choice.versions])]

    def described(self, wanted: np.ndarray) -> Iterator[tuple[int, str, str, dict[str, str]]]:
        """Yield the number, place, id and fields of each subject for which `wanted` is true."""
        self._subject_file.seek(0)
        for number, (line, is_wanted) in enumerate(zip(self._subject_file, wanted.tolist(), strict=True)):
            if is_wanted:
                place, subject_id, fields = json.loads(line)
                yield number, place, subject_id, fields

    def listing(self) -> list[dict[str, Any]]:
        """Describe the questions, with the versions that are alike joined."""
        return _listing(list(self.questions.values()))

    def choose(self, workflow: str, key: str, versions: Sequence[str]) -> Choice:
        """Take the one question that fits the options, or say what there is to choose from."""
        everything = list(self.questions.values())
        if not everything:
            raise InputError(f"{self.name} holds no answers.")
        fitting = [each for each in everything if workflow in ("", each.workflow) and fold(key) in ("", fold(each.key))]
        if not fitting:
            wanted = " with ".join(filter(None, [workflow and f"workflow {workflow}", key and f"question {key}"]))
            raise UndecidedError(f"{self.name} has no {wanted}.", f"It has:\n{_in_words(everything)}")
        usable = [question for question in fitting if question.usable()]
        if not usable:
            raise _refusal(self.name, fitting)
        if len(usable) > 1:
            flags = "--workflow and --question" if len({each.workflow for each in usable}) > 1 else "--question"
            request = f"{self.name} has answers to several questions."
            raise UndecidedError(request, f"Choose one with {flags}:\n{_in_words(fitting)}")
        return Choice(usable[0], self._versions_of(usable[0], versions))

    def _versions_of(self, question: Question, names: Sequence[str]) -> list[Version]:
        for name in names:
            if name not in question.versions:
                request = f"In {self.name}, {question} has no version {name}."
                raise UndecidedError(request, f"It has:\n{_in_words([question])}")
        chosen = [version for version in question.usable() if not names or version.name in names]
        if not chosen:
            raise _refusal(self.name, [question], names)
        if not names and len({(version.kind, fold(version.wording)) for version in chosen}) > 1:
            request = f"In {self.name}, the versions of {question} word it differently."
            raise UndecidedError(request, f"Choose those that mean the same with --versions:\n{_in_words([question])}")
        return chosen


def storable(text: str) -> str:
    """Replace what JSON can spell but a database cannot hold."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def _natural(name: str) -> list[tuple[int, str]]:
    """A version is two integers, so 28.30 comes after 28.4."""
    return [(len(part) if part.isdecimal() else 0, part) for part in re.split("([0-9]+)", name)]


def _refusal(name: str, questions: Sequence[Question], versions: Sequence[str] = ()) -> InputError:
    reasons = [
        f"{question}: {reason}"
        for question in questions
        for reason in dict.fromkeys(
            version.kind.refusal for version in question.in_order() if not versions or version.name in versions
        )
    ]
    return InputError(f"No votes can be taken from {name}. In {'; in '.join(reasons)}.")


def _listing(questions: Sequence[Question]) -> list[dict[str, Any]]:
    listing = []
    for question in sorted(questions, key=lambda each: (_natural(each.workflow), _natural(each.key))):
        alike: dict[tuple[Kind, str], list[Version]] = {}
        for version in question.in_order():
            alike.setdefault((version.kind, fold(version.wording)), []).append(version)
        listing += [
            {
                "workflow": question.workflow,
                "workflow_name": question.workflow_name,
                "question": question.key,
                "versions": [version.name for version in versions if version.name],
                "wording": shortened(versions[0].wording),
                "kind": kind.words,
                "answers": sum(version.answers for version in versions),
                "refusal": kind.refusal,
            }
            for (kind, _), versions in alike.items()
        ]
    return listing


def shortened(wording: str) -> str:
    return wording if len(wording) <= WORDING_SHOWN else f"{wording[:WORDING_SHOWN]}…"


def _in_words(questions: Sequence[Question]) -> str:
    lines, workflow = [], ""
    for entry in _listing(questions):
        if entry["workflow"] != workflow:
            workflow = entry["workflow"]
            lines.append(f"  --workflow {workflow} ({entry['workflow_name']})")
        versions = f" --versions {','.join(entry['versions'])}" if entry["versions"] else ""
        wording = f" “{entry['wording']}”" if entry["wording"] else ""
        remark = f"{entry['kind']}, cannot be imported" if entry["refusal"] else entry["kind"]
        lines.append(
            f"    --question {entry['question']}{versions}:{wording} ({remark}; {entry['answers']:,} answered)"
        )
    return "\n".join(lines)
