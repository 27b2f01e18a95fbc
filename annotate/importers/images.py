"""Adding images to a project. Each batch is whole or absent, so an import can simply be repeated."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from annotate.importers.names import short_names
from annotate.lanes import new_ranks
from annotate.ledger import Ledger, open_ledger
from annotate.models import Image, Project, Rendition
from annotate.pictures import rendition_side_px
from files import storage
from files.errors import InputError
from files.folders import has_image_extension, list_members
from files.images import decode, make_rendition, pixel_hash
from files.limits import MAX_NAME_LENGTH
from files.output import batched
from jobs.database import insert_rows, paced, select_rows, update_rows
from jobs.models import Job
from jobs.running import Claim
from jobs.services import create_job

BATCH_FILES = 500
PIXEL_COLUMNS = ("name", "file", "pixel_hash", "width", "height", "metadata")
NO_PIXELS = ("", "", 0, 0, "{}")
OTHER_PIXELS = "has the name of another image in the project. Rename it, or import it with --prefix."


class Source(Protocol):
    @property
    def name(self) -> str: ...

    def read(self) -> bytes: ...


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

    def as_result(self) -> dict[str, Any]:
        return {
            "added": self.added,
            "already_there": self.already_there,
            "refused": len(self.refusals),
            "refusals": [f"{name} {reason}" for name, reason in self.refusals.items()],
            "passed_over": self.passed_over,
        }


@dataclass(frozen=True)
class _Prepared:
    name: str
    pixels: tuple[str, str, int, int]  # The file's key, the pixel hash, the width and the height.
    rendition: tuple[str, bytes]


def start_image_import(project: Project, path: Path, *, prefix: str = "", background: bool = False) -> Job:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    arguments = {"project_id": project.pk, "path": str(path.absolute()), "prefix": prefix}
    title = f"Import images from {path.resolve().name}"
    return create_job(import_images, arguments, title=title, scope=project.scope, background=background)


def import_images(claim: Claim, *, project_id: int, path: str, prefix: str) -> dict[str, Any]:
    members = list_members(Path(path), prefix=prefix)
    names = [member.name for member in members]
    tracked = claim.track(members, "Importing images", len(members), every=50)
    result = add_images(claim, Project.objects.get(pk=project_id), tracked, all_names=names).as_result()
    if not result["added"] + result["already_there"]:
        reasons = result["refusals"][:20] or ["Give a folder of PNG, JPEG, TIFF or WebP files."]
        raise InputError("\n".join([f"No image could be imported from {path}.", *reasons]))
    return result


def add_images(
    claim: Claim,
    project: Project,
    sources: Iterable[Source],
    *,
    metadata: Mapping[str, Mapping[str, Any]] | None = None,
    all_names: Iterable[str] = (),
) -> Outcome:
    """Add the images that are missing. `metadata` is by name.

    With `all_names`, the names of all the sources, pixels also find images that votes gave a short name.
    """
    outcome = Outcome()
    awaited = _awaited(project, all_names)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for batch in batched(sources, BATCH_FILES):
            names = [source.name for source in batch]
            rows = select_rows(Image, ("name", "file", "pixel_hash"), "name", names, project_id=project.pk)
            stored = {name: (file, pixels) for name, file, pixels in rows if file}
            prepared = []
            for name, result in zip(names, pool.map(partial(_prepare, project, stored), batch), strict=True):
                if isinstance(result, _Prepared):
                    prepared.append(result)
                elif result is None:
                    outcome.already_there += 1
                elif has_image_extension(name):
                    outcome.refusals[name] = result
                else:
                    outcome.passed_over.append(name)
            if prepared:
                storage.flush()
            for part in paced(prepared):
                with claim.writing(), open_ledger(project) as ledger:
                    _write(ledger, part, awaited, metadata or {}, outcome)
    return outcome


def _awaited(project: Project, names: Iterable[str]) -> dict[str, str]:
    """Map a file's name to the short name of an image without pixels, where only that file fits it."""
    waiting = set(project.images.filter(file="").values_list("name", flat=True))
    if not waiting:
        return {}
    all_names = set(names)
    fits = [(name, short) for name in all_names for short in short_names(name) if short in waiting]
    files_per_short_name = Counter(short for _, short in fits)
    return {name: short for name, short in fits if files_per_short_name[short] == 1 and short not in all_names}


def _prepare(project: Project, stored: Mapping[str, tuple[str, str]], source: Source) -> _Prepared | str | None:
    """Decode and store one file. Returns None if the project has it, and the reason if it is refused."""
    stored_key, stored_pixels = stored.get(source.name, ("", ""))
    try:
        if len(source.name) > MAX_NAME_LENGTH:
            raise InputError(f"has a name of more than {MAX_NAME_LENGTH} characters. Shorten it.")
        data = source.read()
        if stored_key and storage.holds(stored_key, data):
            return None
        decoded = decode(data)
    except InputError as error:
        return str(error)
    picture, pixels = decoded.picture, pixel_hash(decoded.picture)
    if stored_key:
        return None if pixels == stored_pixels else OTHER_PIXELS
    key = storage.store(data, folder="images", extension=decoded.extension)
    rendition = make_rendition(picture, longest_side_px=rendition_side_px(project))
    return _Prepared(source.name, (key, pixels, *picture.size), rendition)


def _write(
    ledger: Ledger,
    prepared: list[_Prepared],
    awaited: Mapping[str, str],
    metadata: Mapping[str, Mapping[str, Any]],
    outcome: Outcome,
) -> None:
    # Read again under the lock: another import may have come by.
    names = [name for image in prepared for name in {image.name, awaited.get(image.name, image.name)}]
    rows = select_rows(Image, ("name", "id", "pixel_hash"), "name", names, project_id=ledger.project.pk)
    known = {name: (image_id, pixels) for name, image_id, pixels in rows}
    new, attached, renditions = [], [], {}
    for image in prepared:
        image_id, pixels = known.get(image.name) or known.get(awaited.get(image.name), (None, ""))
        row = (image.name, *image.pixels, json.dumps(metadata.get(image.name, {})))
        if pixels == image.pixels[1]:
            outcome.already_there += 1
        elif pixels:
            outcome.refusals[image.name] = OTHER_PIXELS
        else:
            known[image.name] = (image_id, image.pixels[1])
            renditions[image.name] = image.rendition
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
        Rendition,
        ("image_id", "media_type", "data"),
        [(ids[name], *data) for name, data in renditions.items()],
    )
    outcome.added += len(renditions)


def insert_images(ledger: Ledger, rows: Sequence[Sequence[Any]], *, job: Job | None = None) -> None:
    """Insert rows of PIXEL_COLUMNS. Those that have a file enter the queue."""
    project = ledger.project
    state = ("project_id", "job_id", "tally", "counted", "leases", "retired", "withheld", "available", "rank")
    ranked = zip(rows, new_ranks(project, len(rows)), strict=True)
    values = [(*row, project.pk, job and job.pk, "", 0, 0, False, "", bool(row[1]), rank) for row, rank in ranked]
    insert_rows(Image, (*PIXEL_COLUMNS, *state), values)
    ledger.totals.update(images=len(rows), open=sum(bool(row[1]) for row in rows))


def image_ids(project: Project, names: Iterable[str]) -> dict[str, int]:
    return dict(select_rows(Image, ("name", "id"), "name", names, project_id=project.pk))
