"""Statements in SQL that can share a round trip to PostgreSQL.

Whoever holds a lock holds it through each round trip: the network's delay, and the wait for a core at both ends.
SQLite has no round trips, and runs every statement at once.
"""

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection

Rows = list[tuple[Any, ...]]


class _Batch:
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        self._waiting: list[tuple[str, Rows]] = []

    def add(self, statement: str, values: Sequence[Any]) -> Callable[[], Rows]:
        rows: Rows = []
        waiting = self._waiting
        waiting.append((self._cursor.mogrify(statement, values), rows))

        def result() -> Rows:
            if waiting is self._waiting:
                self.flush()
            return rows

        return result

    def flush(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self._cursor.execute("; ".join(statement for statement, _ in waiting))
            for (_, rows), result in zip(waiting, self._cursor.results(), strict=True):
                if result.rownumber is not None:
                    rows += result.fetchall()

    def go_first(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.flush()
        return execute(*statement)


_batch = ContextVar[_Batch | None]("batch", default=None)


@contextmanager
def batching() -> Iterator[None]:
    """Inside a transaction, hold back what is sent until a result is wanted, another query runs, or the block ends.

    The order stays the same, but a statement's error is raised only then.
    """
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        batch = _Batch(cursor)
        outside = _batch.set(batch)
        try:
            with connection.execute_wrapper(batch.go_first):
                yield
            batch.flush()
        finally:
            _batch.reset(outside)


def is_batching() -> bool:
    return _batch.get() is not None


def send(statement: str, values: Sequence[Any] = ()) -> Callable[[], Rows]:
    """Run one statement, now or with its batch. Call what this returns to get its rows."""
    if batch := _batch.get():
        return batch.add(statement, values)
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        rows = cursor.fetchall() if cursor.description else []
    return lambda: rows


def query(statement: str, values: Sequence[Any] = ()) -> Rows:
    return send(statement, values)()


def marks(values: Sized) -> str:
    return ", ".join(["%s"] * len(values))
