"""Finding names by their short forms, in a tenth of the memory that a dictionary of those takes."""

from bisect import bisect_left
from functools import cached_property

import numpy as np

SHORT_NAMES = 3  # The most that a name has.


def short_names(name: str) -> list[str]:
    """The other ways to refer to an image: its file name, and either one without the extension."""
    file_name = name.rpartition("/")[2]
    extension = file_name.rfind(".")
    cut = len(file_name) - extension if extension > 0 else 0
    spellings = [file_name, file_name[: len(file_name) - cut], name[: len(name) - cut]]
    return [spelling for spelling in dict.fromkeys(spellings) if spelling != name]


class NameIndex:
    def __init__(self, names: list[str]) -> None:
        self.names = sorted(names)

    def exact(self, name: str) -> str | None:
        """Return the index's own copy of the name, so that callers keep no second one."""
        position = bisect_left(self.names, name)
        return self.names[position] if self.names[position : position + 1] == [name] else None

    def fitting(self, short: str) -> list[str]:
        """Return up to three of the names that have this short form."""
        hashes, owners = self._by_hash
        start = hashes.searchsorted(hash(short))
        near = slice(start, start + 3)
        names = [self.names[owner] for owner in owners[near][hashes[near] == hash(short)]]
        return [name for name in dict.fromkeys(names) if short in short_names(name)]

    @cached_property
    def _by_hash(self) -> tuple[np.ndarray, np.ndarray]:
        padded = (short for name in self.names for short in [*short_names(name), *[None] * SHORT_NAMES][:SHORT_NAMES])
        hashes = np.fromiter(map(hash, padded), np.int64)
        order = hashes.argsort(kind="stable")
        return hashes[order], order // SHORT_NAMES
