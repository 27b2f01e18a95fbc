"""Times in other people's files, as microseconds since 1970."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser as dates

NO_TIME = 2**63 - 1  # Sorts last, as befits a vote that is dated now.
EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def microseconds(text: str) -> int:
    """Read a time, as UTC unless it says otherwise. One that can be read two ways, as 01/02/2024 can, is none."""
    try:
        moment: datetime | None = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        moment = _written_otherwise(text)
    if moment is None or not 1900 < moment.year < 3000:
        return NO_TIME
    return (moment - (UTC_EPOCH if moment.tzinfo else EPOCH)) // MICROSECOND


@lru_cache(maxsize=4096)
def _written_otherwise(text: str) -> datetime | None:
    try:
        # The two defaults differ in day, month and year, so a date that lacks one is not read either.
        moment = dates.parse(text, default=datetime(2000, 1, 1))
        other = dates.parse(text, default=datetime(2001, 2, 2), dayfirst=not text[:4].isdigit())
        return moment if moment == other else None
    except (ValueError, OverflowError):
        return None
