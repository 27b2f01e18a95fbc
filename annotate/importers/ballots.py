"""Votes that were read and checked, on their way into a project."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from annotate.classes import ABSTAIN_WORDS
from annotate.importers.names import AnswerMap, ImageFinder
from annotate.importers.times import NO_TIME
from annotate.models import Project
from annotate.projects import MAX_CLASSES
from files.errors import InputError
from files.limits import MAX_NAME_LENGTH
from files.tables import as_header, fold

ABSTAIN, DROPPED, UNANSWERED = -1, -2, -3
SKIPPED = 0  # In place of an unknown image.
EXAMPLES = 5
CHUNK = 50_000


@dataclass
class Ballots:
    """Single votes as compact columns, in their file's order, and tallies.

    An image is its id or, for the nth of `new_images`, -1 - n. A label is a position in `classes`, or ABSTAIN.
    """

    classes: list[str]
    new_images: dict[str, int] = field(default_factory=dict)
    new_metadata: dict[str, str] = field(default_factory=dict)  # As JSON, for some of `new_images`.
    volunteer_numbers: dict[str, int] = field(default_factory=dict)
    images: "array[int]" = field(default_factory=lambda: array("q"))
    volunteers: "array[int]" = field(default_factory=lambda: array("i"))
    labels: "array[int]" = field(default_factory=lambda: array("h"))
    counts: "array[int]" = field(default_factory=lambda: array("b"))
    times_us: "array[int]" = field(default_factory=lambda: array("q"))
    # Where the file numbers its votes: each vote's number, and whether an earlier import had that number.
    origins: "array[int]" = field(default_factory=lambda: array("q"))
    imported_before: np.ndarray | None = None
    tallies: dict[int, str] = field(default_factory=dict)
    # What was left out, by the key under which the result reports it.
    left_out: Counter[str] = field(default_factory=Counter)

    def volunteer(self, name: str) -> int:
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise InputError(f"the volunteer needs a name of 1 to {MAX_NAME_LENGTH} characters.")
        return self.volunteer_numbers.setdefault(name, len(self.volunteer_numbers))

    def add(self, image: int, volunteer: str, label: int, *, counts: bool = True, time_us: int = NO_TIME) -> None:
        self.images.append(image)
        self.volunteers.append(self.volunteer(volunteer))
        self.labels.append(label)
        self.counts.append(counts)
        self.times_us.append(time_us)

    def extend(self, **columns: ArrayLike) -> None:
        """Add many votes, given as an array for each of the columns above."""
        for name, cells in columns.items():
            column = getattr(self, name)
            column.frombytes(np.asarray(cells, column.typecode).tobytes())

    def first_votes(self, volunteer_ids: np.ndarray) -> np.ndarray:
        """Return, in order of image, the positions of each person's earliest vote that counts and that does not."""
        images, volunteers, counts, times, origins = map(
            np.asarray, (self.images, self.volunteers, self.counts, self.times_us, self.origins)
        )
        order = np.argsort(images, kind="stable")
        start = kept = 0
        while start < len(order):
            # Whole images, a few at a time, so that the sorts need little memory.
            end = min(start + CHUNK, len(order))
            while end < len(order) and images[order[end]] == images[order[end - 1]]:
                end += 1
            part = order[start:end]
            part = part[np.argsort(origins[part], kind="stable")] if len(origins) else part
            # The times that could be read would otherwise all go ahead of those that could not.
            if not self.left_out["times_not_read"]:
                part = part[np.argsort(times[part], kind="stable")]
            part = _first_of_each(part, images[part], volunteer_ids[volunteers[part]], counts[part])
            if len(origins):  # Two exports joined into one file hold a vote twice, perhaps under two names.
                part = _first_of_each(part, images[part], origins[part])
            if self.imported_before is not None:
                part = part[~self.imported_before[part]]
            part = part[np.lexsort((part, images[part]))]
            order[kept : kept + len(part)] = part
            start, kept = end, kept + len(part)
        return order[:kept]


def _first_of_each(items: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    order = np.lexsort(keys)
    first = np.ones(len(items), bool)
    first[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    return items[order[first]]


class BallotReader:
    """Turns the names in a file into the numbers of `ballots`. Its errors complete "FILE, line N: "."""

    def __init__(
        self, project: Project | None, answers: AnswerMap, *, create_missing: bool, skip_unknown: bool
    ) -> None:
        self.project, self.answers = project, answers
        self.ballots = Ballots(list(project.classes) if project else [])
        self.finder = ImageFinder(project)
        # What the result says besides its figures.
        self.remarks: dict[str, Any] = {}
        self.null_is_an_answer = False
        self._create_missing, self._skip_unknown = create_missing, skip_unknown

    def image(self, name: str) -> int:
        return self.ballots.new_images.get(name) or self.finder.find(name) or self.unknown_image(name)

    def unknown_image(self, name: str, advice: str = "") -> int:
        if self._skip_unknown:
            examples = self.remarks.setdefault("unknown_images", [])
            if len(examples) < EXAMPLES and name[:MAX_NAME_LENGTH] not in examples:
                examples.append(name[:MAX_NAME_LENGTH])
            return SKIPPED
        if not self._create_missing:
            raise InputError(
                f"the project has no image {name!r}. Import the images first, or add --create-missing "
                f"to record it without pixels, or --skip-unknown to leave it out.{advice}"
            )
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(f"the image's name has more than {MAX_NAME_LENGTH} characters. Check the columns.")
        return self.ballots.new_images.setdefault(name, -1 - len(self.ballots.new_images))

    def label(self, answer: str) -> int:
        if as_header(answer) in ("", *ABSTAIN_WORDS) and not self.answers.knows(answer):
            return ABSTAIN
        # What a flattened export has where the question was passed over. It is neither a "no" nor an abstention.
        if fold(answer) == "null" and not (self.null_is_an_answer or self.answers.knows(answer)):
            return UNANSWERED
        name = self.answers.translate(answer)
        if name is None:
            return DROPPED
        if fold(name) in ABSTAIN_WORDS:
            return ABSTAIN
        if name not in self.ballots.classes:
            if len(self.ballots.classes) >= MAX_CLASSES:
                raise InputError(f"there are more than {MAX_CLASSES} different answers. Check the columns.")
            self.ballots.classes.append(name)
        return self.ballots.classes.index(name)

    def answered(self, labels: np.ndarray) -> np.ndarray:
        """Say which labels make votes, and count the others."""
        self.ballots.left_out.update(
            dropped=int(np.sum(labels == DROPPED)), unanswered=int(np.sum(labels == UNANSWERED))
        )
        return labels >= ABSTAIN

    def known(self, images: np.ndarray) -> np.ndarray:
        """Say which images take votes, and count the others."""
        self.ballots.left_out.update(skipped=int(np.sum(images == SKIPPED)))
        return images != SKIPPED
