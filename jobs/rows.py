"""Reading and writing many rows at a fraction of the ORM's cost."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product, repeat
from typing import Any, TypeVar

import orjson
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from files.output import batched
from jobs.statements import is_batching, marks, query, send

M = TypeVar("M", bound=models.Model)
ROWS_PER_INSERT = 200
# On PostgreSQL rows can go as one value, since binding a grid's cells one by one took longer than writing them.
GIVEN = "jsonb_array_elements(%s) AS given"


def fetch(model: type[M], condition: str, *values: Any) -> list[M]:
    """Like filter(), with the condition in SQL. It serves every answer, where building queries took the most time."""
    return fetch_later(model, condition, *values)()


def fetch_later(model: type[M], condition: str, *values: Any) -> Callable[[], list[M]]:
    """Like `fetch`, but it can share a round trip with what is sent before its result is called for."""
    statement, names, converters = _reader_of(model)
    result = send(statement + condition, values)

    def instances() -> list[M]:
        rows, database = [list(row) for row in result()], connections[DEFAULT_DB_ALIAS]
        for row, (position, column, convert) in product(rows, converters):
            row[position] = convert(row[position], column, database)
        return [model.from_db(database.alias, names, row) for row in rows]

    return instances


@cache
def _reader_of(model: type[models.Model]) -> tuple[str, list[str], list[tuple[int, Any, Any]]]:
    fields = model._meta.concrete_fields
    converters = [
        (position, column, convert)
        for position, column in enumerate(field.cached_col for field in fields)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f"SELECT {columns} FROM {model._meta.db_table} WHERE ", [field.attname for field in fields], converters


def select_rows(
    model: type[models.Model], columns: Sequence[str], key: str, values: Iterable[Any], **equal: Any
) -> list[tuple[Any, ...]]:
    """Like filter(key__in=values, **equal).values_list(*columns), for any number of values and unconverted."""
    conditions = "".join(f'"{column}" = %s AND ' for column in equal)
    statement = f'SELECT {_quoted(columns)} FROM {model._meta.db_table} WHERE {conditions}"{key}" IN'
    rows = []
    for batch in batched(values, 5000):
        rows += query(f"{statement} ({marks(batch)})", [*equal.values(), *batch])
    return rows


def insert_rows(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Like bulk_create at a tenth of the cost, for values that are ready for the database."""
    if cells := list(zip(*rows, strict=True)):
        insert_columns(model, dict(zip(columns, cells, strict=True)))


def insert_columns(model: type[models.Model], columns: Mapping[str, Sequence[Any]], **same: Any) -> None:
    """Like `insert_rows`, for a sequence of cells per column. All rows get the values in `same`."""
    table, (count,) = model._meta.db_table, set(map(len, columns.values()))
    names, together = _quoted([*columns, *same]), 0
    if connection.vendor == "sqlite" and connection.in_atomic_block and count >= ROWS_PER_INSERT:
        together = count - count % ROWS_PER_INSERT
        _insert_together(table, {name: cells[:together] for name, cells in columns.items()}, same)
    rows = zip(*(cells[together:] for cells in columns.values()), *map(repeat, same.values()), strict=False)
    if is_batching() and count > 1:  # COPY takes round trips of its own.
        cells = ", ".join(_cells_of(model, (*columns, *same)))
        send(f"INSERT INTO {table} ({names}) SELECT {cells} FROM {GIVEN}", [_as_json(rows)])
    elif connection.vendor == "postgresql" and count > 1:
        statement = f"COPY {table} ({names}) FROM STDIN"
        with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    else:
        _execute_each(f"INSERT INTO {table} ({names}) VALUES ({marks([*columns, *same])})", list(rows))


def _insert_together(table: str, columns: dict[str, Sequence[Any]], same: dict[str, Any]) -> None:
    """SQLite spends half its time on starting statements and binding values, so give it fewer of both."""
    count = len(next(iter(columns.values())))
    same = same | {name: cells[0] for name, cells in list(columns.items())[1:] if _all_equal(cells)}
    varying = [name for name in columns if name not in same]
    row = f"({', '.join('?' * len(varying))})"
    # OR FAIL spares a journal per statement. The transaction around it is rolled back in any case.
    statement = (
        f"INSERT OR FAIL INTO {table} ({_quoted([*same, *varying])}) "
        f"SELECT {'?, ' * len(same)}* FROM (VALUES {', '.join([row] * ROWS_PER_INSERT)})"
    )
    by_row: list[Any] = [None] * (count * len(varying))
    for position, name in enumerate(varying):
        by_row[position :: len(varying)] = columns[name]
    step, shared = ROWS_PER_INSERT * len(varying), list(same.values())
    batches = (shared + by_row[start : start + step] for start in range(0, len(by_row), step))
    with connection.wrap_database_errors:
        connection.connection.executemany(statement, batches)


def _all_equal(cells: Sequence[Any]) -> bool:
    return cells[0] == cells[-1] and cells.count(cells[0]) == len(cells)


def update_rows(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Like bulk_update. Each row holds the values of `columns`, and then its id."""
    table, key, latest = model._meta.db_table, str(model._meta.pk.column), {row[-1]: row for row in rows}
    if connection.vendor == "sqlite" or len(latest) < 2:
        changes = ", ".join(f'"{column}" = %s' for column in columns)
        _execute_each(f"UPDATE {table} SET {changes} WHERE {key} = %s", list(latest.values()))
        return
    *cells, given_key = _cells_of(model, (*columns, key))
    changes = ", ".join(f'"{column}" = {cell}' for column, cell in zip(columns, cells, strict=True))
    # The planner cannot count the given rows, and without the list of ids it would read a small table whole.
    statement = f"UPDATE {table} SET {changes} FROM {GIVEN} WHERE {key} = {given_key} AND {key} = ANY(%s::bigint[])"
    for ids in batched(latest, 2000):
        send(statement, [_as_json(latest[each] for each in ids), "{" + ",".join(map(str, ids)) + "}"])


@cache
def _cells_of(model: type[models.Model], columns: tuple[str, ...]) -> list[str]:
    """How to read each column from a row of GIVEN."""
    # Without its length, since a cast would cut a longer text short where the column refuses it.
    types = {field.column: str(field.db_type(connection)).partition("(")[0] for field in model._meta.concrete_fields}
    return [f"(given ->> {place})::{types[column]}" for place, column in enumerate(columns)]


def _as_json(rows: Iterable[Sequence[Any]]) -> str:
    return orjson.dumps(list(map(list, rows)), option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _execute_each(statement: str, rows: list[Sequence[Any]]) -> None:
    if len(rows) == 1:
        send(statement, rows[0])
    elif rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)


def _quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def stream_rows(queryset: models.QuerySet[Any], key: str, *columns: str, size: int = 5000) -> Iterator[tuple[Any, ...]]:
    """Yield (key, *columns) in order of a unique `key`, holding no cursor open between batches."""
    ordered = queryset.order_by(key).values_list(key, *columns)
    batch = list(ordered[:size])
    while batch:
        yield from batch
        batch = list(ordered.filter(**{f"{key}__gt": batch[-1][0]})[:size]) if len(batch) == size else []
