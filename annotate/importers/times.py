"""Times in other people's files, as microseconds since 1970."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

NO_TIME = 2**63 - 1  # Sorts last, as befits a vote that is dated now.
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
# A date that lost its format in a spreadsheet: days since SERIAL_START.
SERIAL = re.compile(r"[3-6][0-9]{4}(?:[.,][0-9]+)?")
SERIAL_START = datetime(1899, 12, 30)
# Lines of times in UTC whose first 19 characters say all.
PLAIN_TIMES = re.compile(r"(?:2\d\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:Z| UTC|\+00:00)?\n)*+", re.ASCII)


def microseconds(text: str) -> int:
    """Read a time, as UTC unless it says otherwise. One that can be read two ways, as 01/02/2024 can, is none."""
    try:
        moment: datetime | None = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        moment = _written_otherwise(text)
    if moment is None or not 1900 < moment.year < 3000:
        return NO_TIME
    return (moment - (UTC_EPOCH if moment.tzinfo else EPOCH)) // MICROSECOND


def all_microseconds(texts: Sequence[str]) -> np.ndarray:
    """Like `microseconds`, and several times quicker for a column in the usual spelling."""
    if PLAIN_TIMES.fullmatch("\n".join(texts) + "\n"):
        with suppress(ValueError):  # A day that does not exist.
            return np.array(texts, "S19").astype("datetime64[us]").astype(np.int64)
    times = {text: microseconds(text) for text in set(texts)}
    return np.fromiter(map(times.__getitem__, texts), np.int64, len(texts))


def as_stored(times_us: np.ndarray, now: datetime) -> list[str]:
    """Spell times, to the second, as both databases take them. `record.stamp` would cost ten times as much."""
    if (undated := times_us == NO_TIME).all():
        return [f"{now:%Y-%m-%d %H:%M:%S}"] * len(times_us)
    times = np.where(undated, microseconds(now.isoformat()), times_us)
    seconds, places = np.unique(times.astype("datetime64[us]").astype("datetime64[s]"), return_inverse=True)
    spelt = seconds.astype("S19")
    spelt.view("S1")[10::19] = b" "
    return spelt.astype(str).astype(object)[places].tolist()


@lru_cache(maxsize=4096)
def _written_otherwise(text: str) -> datetime | None:
    if SERIAL.fullmatch(text):
        return SERIAL_START + timedelta(seconds=round(86_400 * float(text.replace(",", "."))))
    from dateutil import parser as dates  # Few files need it.

    try:
        # The two defaults differ in day, month and year, so a date that lacks one is not read either.
        moment = dates.parse(text, default=datetime(2000, 1, 1))
        other = dates.parse(text, default=datetime(2001, 2, 2), dayfirst=not text[:4].isdigit())
        return moment if moment == other else None
    except (ValueError, OverflowError):
        return None
