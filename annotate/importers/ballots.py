"""Votes that were read and checked, on their way into a project."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from annotate.classes import ABSTAIN_WORDS
from annotate.importers.names import AnswerMap, ImageFinder
from annotate.models import Project
from annotate.projects import MAX_CLASSES
from files.errors import InputError
from files.limits import MAX_NAME_LENGTH
from files.tables import fold

ABSTAIN = -1
DROPPED = -2
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NO_TIME = -(2**63)


@dataclass
class Ballots:
    """Single votes as compact columns, in their file's order, and tallies.

    An image is its id or, for the nth of `new_images`, -1 - n. A label is a position in `classes`, or ABSTAIN.
    """

    classes: list[str]
    new_images: dict[str, int] = field(default_factory=dict)
    volunteer_numbers: dict[str, int] = field(default_factory=dict)
    images: "array[int]" = field(default_factory=lambda: array("q"))
    volunteers: "array[int]" = field(default_factory=lambda: array("i"))
    labels: "array[int]" = field(default_factory=lambda: array("h"))
    counts: "array[int]" = field(default_factory=lambda: array("b"))
    times_us: "array[int]" = field(default_factory=lambda: array("q"))
    tallies: dict[int, str] = field(default_factory=dict)
    # What was left out, by the key under which the result reports it.
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, image: int, volunteer: str, label: int, *, counts: bool = True, time_us: int = NO_TIME) -> None:
        self.images.append(image)
        self.volunteers.append(self.volunteer_numbers.setdefault(volunteer, len(self.volunteer_numbers)))
        self.labels.append(label)
        self.counts.append(counts)
        self.times_us.append(time_us)


class BallotReader:
    """Turns the names in a file into the numbers of `ballots`. Its errors complete "FILE, line N: "."""

    def __init__(
        self, project: Project | None, *, renames: dict[str, str], create_missing: bool, skip_unknown: bool
    ) -> None:
        self.ballots = Ballots(list(project.classes) if project else [])
        self.answers = AnswerMap(renames, [*project.classes, ABSTAIN_WORDS[0]] if project else None)
        self._finder = ImageFinder(project)
        self._create_missing, self._skip_unknown = create_missing, skip_unknown
        self._labels: dict[str, int] = {}

    def image(self, name: str) -> int | None:
        """Returns None for an unknown image that is to be skipped."""
        new_images = self.ballots.new_images
        if image := new_images.get(name) or self._finder.find(name):
            return image
        if self._skip_unknown:
            return None
        if not self._create_missing:
            raise InputError(
                f"the project has no image {name!r}. Import the images first, or add --create-missing "
                "to record it without pixels, or --skip-unknown to leave it out."
            )
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(f"the image's name has more than {MAX_NAME_LENGTH} characters. Check the columns.")
        return new_images.setdefault(name, -1 - len(new_images))

    def label(self, answer: str) -> int:
        if answer not in self._labels:
            self._labels[answer] = self._translate(answer)
        return self._labels[answer]

    def _translate(self, answer: str) -> int:
        if fold(answer) in ("", *ABSTAIN_WORDS) and not self.answers.mentions(answer):
            return ABSTAIN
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
