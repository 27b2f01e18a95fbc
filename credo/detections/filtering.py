"""Applying the anti-artefact filter to stored detections.

A detection's reasons follow from all of its device's rows, whenever they came. So each new row is judged together
with the few that it can affect: its neighbours in time, and the first rows at its pixel. The work follows the new
rows, and a change of settings makes every row new.
"""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet
from PIL.Image import Image as Picture

from annotate.holds import set_hold
from annotate.ledger import Ledger, open_ledger
from annotate.models import Image, Project, Rendition
from credo.core import filters
from credo.core.filters import ANY_FRAMES, CONSECUTIVE_FRAMES, Rules
from credo.detections.rules import DEFAULTS, by_reason, check_rules, filter_of, status_of, to_filter
from credo.models.detections import Detection, Filter, Reason
from credo.trigger.routing import IDS_PER_QUERY, admit
from files import storage
from files.errors import InputError
from files.images import decode
from files.output import batched
from jobs.database import TRANSACTION_S, write_transaction
from jobs.models import Job
from jobs.rows import select_rows, update_rows
from jobs.running import Claim
from jobs.services import create_job, jobs_of
from jobs.statements import Rows, marks, query

Writing = Callable[[], AbstractContextManager[None]]  # Opens a transaction: a job's, or a request's.
Place = tuple[int | None, ...]
TITLE = "Filter detections"
# A stretch grows while its rows are new, and stays short where a few new rows lie among many old ones.
SHORTEST_STRETCH, LONGEST_STRETCH = 25, 400
PLACE = ("device", "x", "y", "sensor_width", "sensor_height")
RENDITION = ("image_id", "media_type", "data")


class Row(NamedTuple):
    id: int
    image_id: int | None
    reasons: int | None
    filter_version: int
    bright_pixels: int | None
    bright_level: int | None
    timestamp: int | None
    device: int | None
    x: int | None
    y: int | None
    sensor_width: int | None
    sensor_height: int | None

    @property
    def place(self) -> Place | None:
        return None if None in (self.device, self.x, self.y) else self[-len(PLACE) :]


def change_rules(project: Project, changes: dict[str, Any], *, background: bool) -> Job:
    """Save the settings, and make the job that judges every detection by them."""
    check_rules(changes)
    with open_ledger(project):
        settings = filter_of(project)
        rules = {name: value for name, value in (settings.rules | changes).items() if value != DEFAULTS[name]}
        if rules != settings.rules:
            settings.rules, settings.version = rules, settings.version + 1
            settings.save()
        return create_job(refilter, {"project_id": project.pk}, title=TITLE, scope=project.scope, background=background)


def filter_jobs(project: Project) -> QuerySet[Job]:
    return jobs_of(refilter, project.scope)


def refilter(claim: Claim, *, project_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    judge_all(claim, project)
    return status_of(project)


def judge_all(claim: Claim, project: Project) -> dict[str, int]:
    """Judge whatever is still to filter, also what another job left. Count the detections that gained each reason."""
    return _judge(project, claim.writing, partial(claim.report, "Filtering detections"))


def judge_few(project: Project, most: int) -> dict[str, int]:
    """Like `judge_all`, within a request. Where over `most` are waiting, as after new settings, a job judges them."""
    if to_filter(filter_of(project))[most:].exists():
        if not filter_jobs(project).filter(state__in=Job.ACTIVE).exists():
            create_job(refilter, {"project_id": project.pk}, title=TITLE, scope=project.scope, background=True)
        return by_reason({})
    return _judge(project, write_transaction, lambda done, total: None)


def _judge(project: Project, writing: Writing, report: Callable[[int, int], None]) -> dict[str, int]:
    gained: Counter[int] = Counter()
    done, total, size = 0, to_filter(filter_of(project)).count(), SHORTEST_STRETCH
    while done < total:
        report(done, total)
        with writing(), open_ledger(project) as ledger:
            judge, until = _Judge(ledger, filter_of(project)), time.perf_counter() + TRANSACTION_S
            while judged := judge.next_stretch(size):
                done, size = done + judged, min(max(2 * judged, SHORTEST_STRETCH), LONGEST_STRETCH)
                if time.perf_counter() > until:
                    break
            judge.save()
        gained += judge.gained
        if not judged:
            break
        if done >= total:  # Another import may have added rows, and this job may have judged those first.
            total = done + to_filter(judge.settings).count()
    return by_reason(gained)


class _Judge:
    """One transaction's work."""

    def __init__(self, ledger: Ledger, settings: Filter) -> None:
        self.ledger, self.settings, self.rules = ledger, settings, Rules(**settings.rules)
        self.totals = Counter(settings.totals)
        self.gained: Counter[int] = Counter()  # {the reasons that are new to a detection: detections}
        self.passes: dict[int, bool] = {}  # The images that have changed sides.

    def next_stretch(self, size: int) -> int:
        """Judge about `size` of one device's rows, from its first that is due. Returns how many were due."""
        order, project = "filter_version, device, timestamp", {"project_id": self.settings.project_id}
        waiting = _select(order, project, f"AND filter_version < %s ORDER BY {order} LIMIT 1", self.settings.version)
        if not waiting:
            return 0
        [(version, device, timestamp)] = waiting
        if device is None or timestamp is None:
            alike = {**project, "filter_version": version, "device": device}
            if device is not None:
                alike["timestamp"] = None
            due = self._with_brightness(_read(alike, "LIMIT %s", size))
            reasons = dict.fromkeys(due, 0)
        else:
            due, reasons = self._judge_in_time(device, timestamp, size)
        if self.rules.hot_pixel_frames == ANY_FRAMES:
            self._add_hot_pixels(due, reasons)
        self._write(reasons)
        return len(due)

    def _judge_in_time(self, device: int, start: int, size: int) -> tuple[list[Row], dict[Row, int]]:
        """Return the stretch's rows that are due, and what the rules in time say of them and of their neighbours."""
        rules, reach = self.rules, self.rules.reach
        timeline = {"project_id": self.settings.project_id, "device": device}
        (end,) = _select("timestamp", timeline, "AND timestamp >= %s ORDER BY timestamp LIMIT %s", start, size)[-1]
        # Neighbours within reach can change, and to judge those takes as many frames again.
        frames = partial(_select, "DISTINCT timestamp", timeline)
        before = [start, *chain(*frames("AND timestamp < %s ORDER BY timestamp DESC LIMIT %s", start, 2 * reach))]
        after = [end, *chain(*frames("AND timestamp > %s ORDER BY timestamp LIMIT %s", end, 2 * reach))]
        earliest, latest = before[: reach + 1][-1], after[: reach + 1][-1]
        rows = _read(timeline, "AND timestamp BETWEEN %s AND %s ORDER BY timestamp", before[-1], after[-1])

        times_ms, found = np.array([row.timestamp for row in rows], np.int64), np.zeros(len(rows), np.int64)
        if rules.max_in_window:
            often = filters.too_often(times_ms, most=rules.max_in_window, window_ms=1000 * rules.window_s)
            found[often] |= Reason.TOO_OFTEN.value
        if rules.max_at_pixel and rules.hot_pixel_frames == CONSECUTIVE_FRAMES:
            hot = filters.hot_on_consecutive_frames(times_ms, [row.place for row in rows], most=rules.max_at_pixel)
            found[hot] |= Reason.HOT_PIXEL.value

        kept = Reason.HOT_PIXEL.value if rules.hot_pixel_frames == ANY_FRAMES else 0
        due, reasons = {}, {}
        for row, moment, in_time in zip(rows, times_ms.tolist(), found.tolist(), strict=True):
            if self._is_due(row):
                if start <= moment <= end:
                    due[row] = in_time
            elif earliest <= moment <= latest:
                reasons[row] = in_time | (row.reasons or 0) & kept
        counted = self._with_brightness(list(due))
        return counted, reasons | dict(zip(counted, due.values(), strict=True))

    def _is_due(self, row: Row) -> bool:
        return row.filter_version < self.settings.version

    def _with_brightness(self, rows: list[Row]) -> list[Row]:
        """Count bright pixels again where they were counted at another level."""
        level = self.rules.bright_level
        outdated = [row.image_id for row in rows if row.image_id and row.bright_level != level]
        counts = {
            image_id: filters.count_bright(_picture(image_id, media_type, bytes(data)), level)
            for image_id, media_type, data in select_rows(Rendition, RENDITION, "image_id", outdated)
        }
        return [
            row._replace(bright_pixels=counts[row.image_id], bright_level=level) if row.image_id in counts else row
            for row in rows
        ]

    def _add_hot_pixels(self, due: list[Row], reasons: dict[Row, int]) -> None:
        """Rows that passed at a pixel did so while they were few, so they are among the first there."""
        if not (most := self.rules.max_at_pixel):
            return
        hot = set()
        for place in _crowded(due, most):
            there = {"project_id": self.settings.project_id, **dict(zip(PLACE, place, strict=True))}
            if len(first := _read(there, "ORDER BY id LIMIT %s", most + 1)) > most:
                hot.add(place)
                for row in first:
                    if not self._is_due(row):
                        reasons[row] = reasons.get(row, row.reasons or 0) | Reason.HOT_PIXEL.value
        for row in due:
            if row.place in hot:
                reasons[row] |= Reason.HOT_PIXEL.value

    def _write(self, found: dict[Row, int]) -> None:
        most, changes = self.rules.max_bright_pixels, []
        for row, others in found.items():
            too_bright = most is not None and (row.bright_pixels or 0) > most
            reasons = others | Reason.TOO_BRIGHT.value if too_bright else others
            if reasons == row.reasons and not self._is_due(row):
                continue
            changes.append((reasons, row.bright_pixels, row.bright_level, self.settings.version, row.id))
            self.totals[str(reasons)] += 1
            self.gained[reasons & ~(row.reasons or 0)] += 1
            if row.reasons is not None:
                self.totals[str(row.reasons)] -= 1
            if row.image_id and (reasons == 0) != (row.reasons == 0):
                self.passes[row.image_id] = reasons == 0
        update_rows(Detection, ("reasons", "bright_pixels", "bright_level", "filter_version"), changes)

    def save(self) -> None:
        passed = [image_id for image_id, passes in self.passes.items() if passes]
        set_hold(self.ledger, self.passes.keys() - passed, Image.Hold.REJECTED, held=True)
        set_hold(self.ledger, passed, Image.Hold.REJECTED, held=False)
        if passed:
            admit(self.ledger, passed)
        self.settings.totals = +self.totals
        self.settings.save()


def _picture(image_id: int, media_type: str, rendition: bytes) -> Picture:
    """A PNG rendition has the exact pixels, and spares voters the wait for a remote storage.

    Any other stands in for a lost file, which must not stop the filter for the whole project.
    """
    if media_type != "image/png":
        with suppress(FileNotFoundError, InputError):
            return decode(storage.read(Image.objects.get(pk=image_id).file)).picture
    return decode(rendition).picture


def _select(columns: str, equal: Mapping[str, int | None], rest: str, *values: int) -> Rows:
    """In SQL, since each device takes several queries, and building one takes ten times as long as its answer."""
    same = " AND ".join(f"{name} IS NULL" if value is None else f"{name} = %s" for name, value in equal.items())
    given = [value for value in equal.values() if value is not None]
    return query(f"SELECT {columns} FROM credo_detection WHERE {same} {rest}", [*given, *values])


def _read(equal: Mapping[str, int | None], rest: str, *values: int) -> list[Row]:
    return list(map(Row._make, _select(", ".join(Row._fields), equal, rest, *values)))


def _crowded(rows: list[Row], most: int) -> set[Place]:
    """Return those of the rows' places whose device has over `most` rows at that x and y, at any size of sensor."""
    places = {row.id: place for row in rows if (place := row.place)}
    crowded = set()
    for ids in batched(places, IDS_PER_QUERY):
        # The order is that of the index by place, which keeps a planner from choosing another.
        found = query(
            f"SELECT id FROM credo_detection AS hit WHERE id IN ({marks(ids)}) AND ("
            "SELECT id FROM credo_detection "
            "WHERE project_id = hit.project_id AND device = hit.device AND x = hit.x AND y = hit.y "
            "ORDER BY sensor_width, sensor_height, id LIMIT 1 OFFSET %s) IS NOT NULL",
            [*ids, most],
        )
        crowded |= {places[pk] for (pk,) in found}
    return crowded
