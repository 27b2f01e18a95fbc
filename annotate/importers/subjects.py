"""Joining an export's subjects to a project's images, and its chosen votes to the ballots."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from annotate.importers import manifests
from annotate.importers.ballots import DROPPED, BallotReader
from annotate.importers.names import FILE_IN_VOTES, ImageFinder, UndecidedError
from annotate.importers.questions import Choice, Export, storable
from annotate.importers.times import NO_TIME
from files.errors import InputError
from files.folders import has_image_extension
from files.limits import MAX_NAME_LENGTH
from files.tables import fold, tidy

SUBJECT_ID = "subject_ids"  # As an image key: the export's own column, rather than a field.
ENOUGH_MATCHES = 200
SUBJECTS_LISTED = 1000  # Their fields are offered as image keys.


class _Joiner:
    def __init__(self, export: Export, finder: ImageFinder, wanted: np.ndarray) -> None:
        self.export, self.finder, self.wanted = export, finder, wanted
        self._claimed: dict[int, str] = {}

    def subjects(self) -> Iterator[tuple[int, str, dict[str, str]]]:
        for number, place, subject_id, fields in self.export.described(self.wanted):
            yield number, place, {**fields, SUBJECT_ID: subject_id} if subject_id else fields

    def keys(self) -> dict[str, str]:
        """The fields that could name images, each with an example."""
        found: dict[str, str] = {}
        for _, _, fields in islice(self.subjects(), SUBJECTS_LISTED):
            found = {storable(key): storable(value[:80]) for key, value in fields.items()} | found
        return found

    def find(self, key: str, value: str) -> int | None:
        if key == SUBJECT_ID:
            return self.finder.of_subject(value)
        return self.finder.find(value) or self.finder.at_end_of(value) or self._uploaded.get(value)

    def find_otherwise(self, key: str, fields: dict[str, str]) -> int | None:
        """While only some pixels are there, a project knows some subjects by their id, and others by their file."""
        if key != SUBJECT_ID:
            return self.finder.with_subject_id(fields[SUBJECT_ID]) if SUBJECT_ID in fields else None
        with suppress(InputError):
            if (file := _file_of(fields)) and (image := self.find("", file)) not in self.finder.with_subjects:
                return image
        return None

    @cached_property
    def _uploaded(self) -> dict[str, int | None]:
        """The images whose file names Label Studio changes on upload, by the names that it gives them."""
        found: dict[str, int | None] = {}
        for name, image in self.finder.by_name.items() if self.export.renames_uploads else ():
            file_name = name.rpartition("/")[2]
            if (stored := re.sub(r"[^-\w.]", "", file_name.replace(" ", "_"))) != file_name:
                found[stored] = None if stored in found else image
        return found

    def claim(self, image: int, value: str) -> None:
        """Two folders may hold the same file name, and the project only one of the two images."""
        if ("/" in value or "\\" in value) and self._claimed.setdefault(image, value) != value:
            raise InputError(
                f"{self._claimed[image]!r} and {value!r} both fit one image of the project. "
                "Import the images with their folders."
            )

    def best_key(self) -> str:
        """The one field that matches the project's images, else the subject id, else the one with images' names."""
        matches: dict[str, dict[int, int]] = defaultdict(dict)
        for number, _, fields in () if self.finder.is_empty else self.subjects():
            for key, value in fields.items():
                with suppress(InputError):
                    if image := self.find(key, _name(value)):
                        matches[key][number] = image
            if any(len(found) >= ENOUGH_MATCHES and len(set(found.values())) > 1 for found in matches.values()):
                break
        # A field that is the same in every subject matches at most one image, however often.
        images = {key: len(set(found.values())) for key, found in matches.items()}
        if images:
            best = max(images, key=images.__getitem__)
            keys = [
                key
                for key, found in matches.items()
                if key == best
                or (2 * images[key] > images[best] and any(matches[best].get(n, i) != i for n, i in found.items()))
            ]
        else:
            examples = self.keys()
            if SUBJECT_ID in examples:
                return SUBJECT_ID
            first = next(self.subjects())[2]
            keys = [key for key, value in first.items() if has_image_extension(value)] or list(examples)
        if len(keys) != 1:
            request = f"It is not clear which field of {self.export.name} names the image."
            raise UndecidedError(request, f"Choose with --image-key: {', '.join(keys)}.")
        return keys[0]

    def named_key(self, wanted: str) -> str:
        """Zooniverse keeps the mark of a hidden field in its name, which a person may leave off."""
        for _, _, fields in self.subjects():
            for key in sorted(fields, key=lambda key: key != wanted):
                if fold(wanted) in (fold(key), fold(key.lstrip("#!/"))):
                    return key
        request = f"Nothing in {self.export.name} has a field {wanted!r}."
        raise UndecidedError(request, f"Give --image-key one of: {', '.join(self.keys())}.")


def _name(value: str) -> str:
    return tidy(storable(value))


def _file_of(fields: dict[str, str]) -> str:
    """The subject's file name, if just one of its fields looks like one."""
    files = {_name(value) for value in fields.values() if "." in value and "://" not in value}
    files = {file for file in files if has_image_extension(file) and len(file) <= MAX_NAME_LENGTH}
    return files.pop() if len(files) == 1 else ""


def read_chosen(export: Export, choice: Choice, reader: BallotReader, image_key: str, findings: dict[str, Any]) -> None:
    """Fill the reader's ballots. Answers and images are looked up only where a chosen vote needs them."""
    ballots = reader.ballots
    answers, labels = list(export.answers), np.full(len(export.answers), DROPPED)
    wanted = np.zeros(len(export.subjects), bool)
    for replies in export.replies(choice):
        for answer in dict.fromkeys(replies["answer"].tolist()):
            try:
                labels[answer] = reader.label(answers[answer])
            except InputError as error:
                raise InputError(f"{export.name}, {choice.question}: {error}") from None
        wanted[replies["subject"][labels[replies["answer"]] > DROPPED]] = True
    export.subjects.clear()  # From here on they go by their numbers, and a large export needs the memory.

    images = _join(_Joiner(export, reader.finder, wanted), reader, image_key, findings)
    reader.finder = ImageFinder(None)  # Likewise the images' names.

    volunteers = np.array([ballots.volunteer(person) for person in export.people], np.int32)
    for replies in export.replies(choice):
        replies = replies[reader.answered(labels[replies["answer"]])]
        replies = replies[reader.known(images[replies["subject"]])]
        ballots.left_out["times_not_read"] += int(np.sum(replies["time_us"] == NO_TIME))
        ballots.extend(
            images=images[replies["subject"]],
            volunteers=volunteers[replies["person"]],
            labels=labels[replies["answer"]],
            counts=np.ones(len(replies)),
            times_us=replies["time_us"],
            # Only Zooniverse numbers its votes, and only Zooniverse has workflows.
            origins=replies["origin"] if choice.question.workflow else [],
        )


def _join(joiner: _Joiner, reader: BallotReader, image_key: str, findings: dict[str, Any]) -> np.ndarray:
    """Return an image for each subject's number."""
    images = np.zeros(len(joiner.wanted), np.int64)
    if joiner.wanted.any():
        findings["image_keys"] = list(joiner.keys().items())
        key = joiner.named_key(image_key) if image_key else joiner.best_key()
        reader.remarks["image_key"] = storable(key)
        for number, place, fields in joiner.subjects():
            try:
                images[number] = _image_of(joiner, reader, key, fields, chosen=bool(image_key))
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
    return images


def _image_of(joiner: _Joiner, reader: BallotReader, key: str, fields: dict[str, str], *, chosen: bool) -> int:
    if not _name(fields.get(key, "")) and SUBJECT_ID in fields:
        key = SUBJECT_ID
    name = _name(fields.get(key, ""))
    if image := joiner.find(key, name):
        joiner.claim(image, name)
        return image
    if not chosen and (image := joiner.find_otherwise(key, fields)):
        return image
    image = reader.unknown_image(name, f" The name is from {key}; --image-key picks another field.")
    if key == SUBJECT_ID and name in reader.ballots.new_images:
        clues = {manifests.SUBJECT_ID: name, FILE_IN_VOTES: _file_of(fields)}
        reader.ballots.new_metadata.setdefault(name, json.dumps({key: clue for key, clue in clues.items() if clue}))
    return image
