"""A tally is stored as text: its abstentions, then its votes per class, as in "1,0,4".

Trailing zeros are left off, so equal tallies are equal strings, even after a class is added. A project has
few distinct tallies however many images it has, so rules and histograms work on those.
"""

from collections.abc import Iterable
from functools import lru_cache


def encode(counts: Iterable[int]) -> str:
    """Encode the abstentions followed by the votes per class."""
    kept = list(counts)
    while kept and not kept[-1]:
        kept.pop()
    return ",".join(map(str, kept))


def decode(tally: str, classes: int = 0) -> list[int]:
    """Return the abstentions followed by the votes for at least `classes` classes."""
    counts = [int(count) for count in tally.split(",")] if tally else []
    return counts + [0] * (classes + 1 - len(counts))


def column_of(label: int | None) -> int:
    return 0 if label is None else label + 1


@lru_cache(maxsize=2**16)
def add_vote(tally: str, label: int | None) -> str:
    counts = decode(tally, column_of(label))
    counts[column_of(label)] += 1
    return encode(counts)


@lru_cache(maxsize=2**16)
def total(tally: str) -> int:
    return sum(decode(tally))
