"""Writing tasks in SQL. Every answer does so under the project's lock, where the ORM took too long."""

import json
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db import connection

from annotate.models import Task
from annotate.record import stamp
from jobs.rows import update_rows
from jobs.statements import marks, query

FIXED = ("project_id", "participation_id", "replaces_id", "image_ids", "gold", "handed_at")
CHANGING = ("state", "expires_at", "answered_at", "counted", "feedback")


def save_tasks(tasks: Collection[Task]) -> None:
    """Those that are new get their ids."""
    update_rows(Task, CHANGING, [_values(task, (*CHANGING, "id")) for task in tasks if task.pk])
    for task in tasks:
        task.pk = task.pk or _insert(task)


def _insert(task: Task) -> int:
    columns = (*FIXED, *CHANGING)
    statement = f"INSERT INTO annotate_task ({', '.join(columns)}) VALUES ({marks(columns)})"
    if connection.features.can_return_columns_from_insert:
        return int(query(f"{statement} RETURNING id", _values(task, columns))[0][0])
    with connection.cursor() as cursor:
        cursor.execute(statement, _values(task, columns))
        return int(cursor.lastrowid)


def _values(task: Task, columns: Iterable[str]) -> list[Any]:
    return [_prepared(getattr(task, column)) for column in columns]


def _prepared(value: object) -> object:
    if isinstance(value, datetime):
        return stamp(value)
    return json.dumps(value) if isinstance(value, list) else value
