"""Writing an export's rows. A row is whole or absent and is written only once, so an import can be repeated."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import models
from django.db.models import Max

from annotate.holds import set_hold
from annotate.importers.images import Outcome, Prepared, write_images
from annotate.importers.metadata import as_dict
from annotate.ledger import Ledger, open_ledger
from annotate.models import Image, Project
from annotate.pictures import rendition_side_px
from credo.core.filters import count_bright
from credo.core.hits import SIZE_PX
from credo.detections.filtering import Writing
from credo.detections.frames import read_frame, store_frame
from credo.detections.records import Record
from credo.detections.rules import rules_of
from credo.models.detections import CredoTeam, CredoUser, Detection, Ping
from files import storage
from files.decoders import Summary
from jobs.database import paced
from jobs.rows import insert_rows, select_rows, update_rows

# Pictures are flushed to the disk, and their rows written, when either is reached.
BATCH_ROWS, BATCH_BYTES = 2000, 8 * 2**20
# {the export's field: our column}
WHO = {"device_id": "device", "user_id": "user", "team_id": "team"}
HIT = {**WHO, "timestamp": "timestamp", "x": "x", "y": "y", "width": "sensor_width", "height": "sensor_height"}
DETECTION = {**HIT, "time_received": "time_received"}
PING = {
    **{"id": "credo_id", "device_id": "device", "user_id": "user"},
    **{field: field for field in ("timestamp", "time_received", "delta_time", "on_time")},
}
COUNTS = (
    *("added", "already_there", "repeats", "differing"),
    *("without_picture", "unreadable_picture", "name_taken", "odd_size", "invisible"),
    *("pings", "pings_already_there", "on_time_ms", "users", "teams", "devices"),
)


class _New(NamedTuple):
    record: Record
    summary: Summary | None
    bright_pixels: int | None

    @property
    def name(self) -> str:
        return f"{self.record['id']}.png"

    @property
    def metadata(self) -> dict[str, str]:
        return {key: str(self.record[field]) for field, key in WHO.items() if self.record[field] is not None}


class Store:
    """One import's writes, and its counts."""

    def __init__(self, writing: Writing, project: Project) -> None:
        self._writing, self._project = writing, project
        self._bright_level, self._side_px = rules_of(project).bright_level, rendition_side_px(project)
        self._last_earlier = project.detections.aggregate(last=Max("pk"))["last"] or 0
        self._counts = Counter(dict.fromkeys(COUNTS, 0))
        self._nulls: Counter[str] = Counter()

    def result(self) -> dict[str, Any]:
        return {**self._counts, "null_fields": dict(self._nulls)}

    def add(self, kind: str, records: Iterable[Record]) -> None:
        if kind == "detections":
            for batch in _batches(records):
                self._add_detections(batch)
        elif kind == "devices":
            self._counts[kind] += sum(1 for _ in records)
        else:
            for batch in paced(records):
                with self._writing(), open_ledger(self._project):
                    if kind == "pings":
                        self._add_pings(batch)
                    else:
                        self._counts[kind] += self._add_names(CredoUser if kind == "users" else CredoTeam, batch)

    def _add_detections(self, records: list[Record]) -> None:
        prepared = {record["id"]: self._prepare(record) for record in self._unseen(records)}
        storage.flush([new.summary.key for new in prepared.values() if new.summary])
        for part in paced(prepared.values()):
            with self._writing(), open_ledger(self._project) as ledger:
                # Look again under the lock: another import may have come by.
                self._write(ledger, [prepared[record["id"]] for record in self._unseen([new.record for new in part])])

    def _unseen(self, records: list[Record]) -> list[Record]:
        """Count the others. The first row with an id stands."""
        columns, ids = ("credo_id", "id", "visible", *HIT.values()), [record["id"] for record in records]
        stored = select_rows(Detection, columns, "credo_id", ids, project_id=self._project.pk)
        known = {credo_id: (pk <= self._last_earlier, values) for credo_id, pk, *values in stored}
        unseen = []
        for record in records:
            values = [_is_visible(record), *(record[field] for field in HIT)]
            if record["id"] in known:
                earlier, first = known[record["id"]]
                self._counts["already_there" if earlier else "repeats"] += 1
                self._counts["differing"] += values != first
            else:
                known[record["id"]] = False, values
                unseen.append(record)
        return unseen

    def _prepare(self, record: Record) -> _New:
        if not (record["frame_content"] and (frame := read_frame(record["frame_content"]))):
            return _New(record, None, None)
        summary = store_frame(frame, longest_side_px=self._side_px)
        return _New(record, summary, count_bright(frame.picture, self._bright_level))

    def _write(self, ledger: Ledger, fresh: list[_New]) -> None:
        images, rows = _write_images(ledger, fresh), []
        set_hold(ledger, images.values(), Image.Hold.REJECTED, held=True)  # Until the filter has passed them.
        for new in fresh:
            record, summary, image_id = new.record, new.summary, images.get(new.name)
            if summary and image_id:
                picture = image_id, summary.pixel_hash, new.bright_pixels, self._bright_level
                self._counts["odd_size"] += (summary.width, summary.height) != (SIZE_PX, SIZE_PX)
            else:
                picture = None, "", None, None  # type: ignore[assignment]
                lack = "unreadable_picture" if record["frame_content"] else "without_picture"
                self._counts["name_taken" if summary else lack] += 1
            self._counts["invisible"] += not _is_visible(record)
            self._nulls.update(field for field in (*DETECTION, "visible") if record[field] is None)
            values = itemgetter(*DETECTION)(record)
            rows.append((record["id"], self._project.pk, 0, _is_visible(record), *picture, *values))
        columns = ("credo_id", "project_id", "filter_version", "visible")
        of_picture = ("image_id", "pixel_hash", "bright_pixels", "bright_level")
        insert_rows(Detection, (*columns, *of_picture, *DETECTION.values()), rows)
        self._counts["added"] += len(rows)

    def _add_pings(self, records: list[Record]) -> None:
        fresh = {record["id"]: record for record in reversed(records)}
        for (known,) in select_rows(Ping, ("credo_id",), "credo_id", list(fresh), project_id=self._project.pk):
            del fresh[known]
        rows = [(*itemgetter(*PING)(fresh[credo_id]), self._project.pk) for credo_id in sorted(fresh)]
        insert_rows(Ping, (*PING.values(), "project_id"), rows)
        self._counts.update(
            pings=len(rows),
            pings_already_there=len(records) - len(rows),
            on_time_ms=sum(record["on_time"] or 0 for record in fresh.values()),
        )

    def _add_names(self, model: type[models.Model], records: list[Record]) -> int:
        """Return how many are new or changed. People and teams are renamed, so the last name given stands."""
        names = {row["id"]: row.get("display_name") or row.get("username") or row.get("name") or "" for row in records}
        stored = select_rows(model, ("credo_id", "name", "id"), "credo_id", names, project_id=self._project.pk)
        renamed = [(new, pk) for credo_id, name, pk in stored if (new := names.pop(credo_id)) != name]
        update_rows(model, ("name",), renamed)
        insert_rows(model, ("credo_id", "name", "project_id"), [(*pair, self._project.pk) for pair in names.items()])
        return len(renamed) + len(names)


def _is_visible(record: Record) -> bool:
    return record["visible"] is not False


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record["frame_content"] or "")
        if len(batch) >= BATCH_ROWS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write_images(ledger: Ledger, fresh: list[_New]) -> dict[str, int]:
    """Return {name: image id}. An image that is there already is used, unless it has other pixels."""
    prepared = [Prepared(new.name, new.summary.key, new.summary) for new in fresh if new.summary]
    metadata = {new.name: new.metadata for new in fresh}
    # Votes that were imported first know an image by its bare id.
    awaited, outcome = {new.name: str(new.record["id"]) for new in fresh}, Outcome()
    write_images(ledger, prepared, awaited, metadata, outcome)
    names = [image.name for image in prepared if image.name not in outcome.refusals]
    stored = select_rows(Image, ("name", "id", "metadata"), "name", names, project_id=ledger.project.pk)
    if outcome.already_there:
        merged = [(json.dumps(as_dict(earlier) | metadata[name]), pk) for name, pk, earlier in stored]
        update_rows(Image, ("metadata",), merged)
    return {name: image_id for name, image_id, _ in stored}
