"""Adding images to a project. Each batch is whole or absent, so an import can simply be repeated."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotate.importers.image_rows import PIXEL_COLUMNS, image_ids, insert_images
from annotate.importers.metadata import as_dict
from annotate.importers.names import FILE_IN_VOTES, ends_of
from annotate.ledger import Ledger, open_ledger
from annotate.models import Image, Project, Rendition
from annotate.pictures import rendition_side_px
from files import storage
from files.decoders import ORIGINALS, Summary, Work, summarise_all
from files.errors import InputError
from files.folders import has_image_extension
from files.limits import MAX_NAME_LENGTH
from files.output import batched
from files.unpacking import NamedFile
from jobs.database import paced
from jobs.rows import insert_rows, select_rows, update_rows
from jobs.running import Claim

BATCH_FILES = 500
# Originals are flushed to the disk, and their rows written, when either is reached.
FLUSH_BYTES = 16 * 2**20
FLUSH_AFTER_S = 2
OTHER_PIXELS = "has the name of another image in the project. Rename it, or import it with a prefix."


@dataclass(frozen=True)
class InMemory:
    name: str
    data: bytes

    def read(self) -> bytes:
        return self.data


@dataclass
class Outcome:
    added: int = 0
    already_there: int = 0
    refusals: dict[str, str] = field(default_factory=dict)  # {name: reason}
    passed_over: list[str] = field(default_factory=list)

    def refuse(self, name: str, reason: str) -> None:
        """A file that does not claim to be an image is no cause for alarm."""
        if has_image_extension(name):
            self.refusals[name] = reason
        else:
            self.passed_over.append(name)

    def met_again(self, name: str, *, same_pixels: bool) -> None:
        if same_pixels:
            self.already_there += 1
        else:
            self.refusals[name] = OTHER_PIXELS


class Prepared(NamedTuple):
    name: str
    key: str
    summary: Summary


def add_images(
    claim: Claim,
    project: Project,
    sources: Iterable[NamedFile],
    *,
    metadata: Mapping[str, Mapping[str, Any]] | None = None,
    awaited: Mapping[str, str] | None = None,
    dry_run: bool = False,
    progress: Callable[[int], None] = lambda done: None,
) -> Outcome:
    """Add the images that are missing. `metadata` is by name, and so is `awaited`: what votes called an image."""
    outcome = Outcome()
    unseen = _unseen(project, sources, outcome, progress, keep_in="" if dry_run else storage.local_root())
    with closing(summarise_all(unseen, rendition_side_px(project))) as summaries:
        fresh = _fresh(summaries, outcome)
        if dry_run:
            outcome.added = sum(1 for _ in fresh)
            return outcome
        for prepared in _stored(fresh):
            for part in paced(prepared):
                with claim.writing(), open_ledger(project) as ledger:
                    write_images(ledger, part, awaited or {}, metadata or {}, outcome)
    return outcome


def _unseen(
    project: Project, sources: Iterable[NamedFile], outcome: Outcome, progress: Callable[[int], None], *, keep_in: str
) -> Iterator[tuple[tuple[str, str], Work]]:
    """Read the files that the project does not have byte for byte: ((name, the stored pixel hash), work)."""
    for batch in batched(enumerate(sources), BATCH_FILES):
        names = [source.name for _, source in batch if "\0" not in source.name]
        rows = select_rows(Image, ("name", "file", "pixel_hash"), "name", names, project_id=project.pk)
        stored = {name: (file, pixels) for name, file, pixels in rows}
        for done, source in batch:
            progress(done)
            key, pixels = stored.get(source.name, ("", ""))
            try:
                _check_name(source.name)
                data = source.read()
            except InputError as error:
                outcome.refuse(source.name.replace("\0", "\\x00"), str(error))
                continue
            if key and storage.holds(key, data):
                outcome.already_there += 1
            else:
                yield (source.name, pixels), Work(data, "" if pixels else keep_in)


def _check_name(name: str) -> None:
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"has a name of more than {MAX_NAME_LENGTH} characters. Shorten it.")
    if min(name) < " ":
        raise InputError("has a control character in its name. Rename it.")


def _fresh(
    summaries: Iterable[tuple[tuple[str, str], bytes, Summary | str]], outcome: Outcome
) -> Iterator[tuple[str, bytes, Summary]]:
    last_name = last_pixels = ""  # An archive can hold one name twice.
    for (name, stored_pixels), data, summary in summaries:
        if isinstance(summary, str):
            outcome.refuse(name, summary)
        elif known := last_pixels if name == last_name else stored_pixels:
            outcome.met_again(name, same_pixels=known == summary.pixel_hash)
        else:
            last_name, last_pixels = name, summary.pixel_hash
            yield name, data, summary


def _stored(fresh: Iterable[tuple[str, bytes, Summary]]) -> Iterator[list[Prepared]]:
    """Store the originals that the decoders could not, and yield batches of those that are safely on the disk."""
    batch, size, began = [], 0, time.monotonic()
    for name, data, summary in fresh:
        key = summary.key or storage.store(data, folder=ORIGINALS, extension=summary.extension)
        batch.append(Prepared(name, key, summary))
        size += len(summary.rendition)
        if size > FLUSH_BYTES or time.monotonic() - began > FLUSH_AFTER_S:
            storage.flush([image.key for image in batch])
            yield batch
            batch, size, began = [], 0, time.monotonic()
    if batch:
        storage.flush([image.key for image in batch])
        yield batch


def write_images(
    ledger: Ledger,
    prepared: list[Prepared],
    awaited: Mapping[str, str],
    metadata: Mapping[str, Mapping[str, Any]],
    outcome: Outcome,
) -> None:
    """Write the rows of images whose originals are safely in the storage."""
    # Read again under the lock: another import may have come by.
    names = [name for image in prepared for name in {image.name, awaited.get(image.name, image.name)}]
    rows = select_rows(Image, ("name", "id", "pixel_hash", "metadata"), "name", names, project_id=ledger.project.pk)
    known = {name: row for name, *row in rows}
    new, attached, renditions = [], [], {}
    for name, key, summary in prepared:
        if name not in known and (waiting := known.get(awaited.get(name))) and not waiting[1]:
            known[name] = known.pop(awaited[name])
            if name in ends_of(awaited[name]):  # So that the same votes find the image again.
                waiting[2] = {**as_dict(waiting[2]), FILE_IN_VOTES: awaited[name]}
        image_id, pixels, earlier = known.get(name, (None, "", {}))
        if pixels:
            outcome.met_again(name, same_pixels=pixels == summary.pixel_hash)
            continue
        known[name] = [image_id, summary.pixel_hash, earlier]
        renditions[name] = summary.media_type, summary.rendition
        merged = {**as_dict(earlier), **metadata.get(name, {})}
        row = (name, key, summary.pixel_hash, summary.width, summary.height, json.dumps(merged))
        if image_id:
            attached.append((*row, image_id))
        else:
            new.append(row)
    insert_images(ledger, new)
    for entry, (_, file, *_) in zip(ledger.entries([row[-1] for row in attached]), attached, strict=True):
        entry.file = file
    update_rows(Image, PIXEL_COLUMNS, attached)
    ids = image_ids(ledger.project, renditions)
    insert_rows(
        Rendition, ("image_id", "media_type", "data"), [(ids[name], *sent) for name, sent in renditions.items()]
    )
    outcome.added += len(renditions)
