"""The job that imports a folder, an archive or uploaded files, with their manifests."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from annotate.importers.image_rows import image_ids
from annotate.importers.images import Outcome, add_images
from annotate.importers.manifests import SUBJECT_ID, ManifestFile
from annotate.importers.metadata import Matches, Mismatches, merge_metadata
from annotate.importers.name_index import NameIndex
from annotate.importers.names import FILE_IN_VOTES, ends_of, sole
from annotate.models import Image, Project
from files import sources
from files.errors import ConflictError, InputError
from files.folders import as_text
from files.limits import MAX_NAME_LENGTH
from files.output import batched
from files.sources import Source
from files.unpacking import ARCHIVE_ENDING, NamedFile, open_members
from jobs.models import Job
from jobs.rows import stream_rows
from jobs.running import Claim
from jobs.services import create_job, dotted_path

TABLE_NAME = re.compile(r"\.(csv|tsv)$", re.IGNORECASE)
MANIFEST_NAME = re.compile(r"(manifest[^/]*|subjects)\.(csv|tsv)$", re.IGNORECASE)
LISTED_FILES = 10_000
MISMATCHES = {
    "unmatched_rows": gettext_lazy("Rows that name a missing image"),
    "repeated_rows": gettext_lazy("Rows not used, since an earlier one has their image"),
    "images_without_row": gettext_lazy("Images without a row"),
}


def start_image_import(
    project: Project,
    source: Source | None,
    *,
    manifest: Source | None = None,
    prefix: str = "",
    dry_run: bool = False,
    background: bool = False,
) -> Job:
    """With a manifest alone, the images are those that the project has."""
    if source and not manifest and TABLE_NAME.search(source["name"]) and not source.get("packed"):
        source, manifest = None, source
    if not (named := source or manifest):
        raise InputError("Give images, a manifest, or both.")
    if len(prefix) > MAX_NAME_LENGTH // 2 or not prefix.isprintable():
        raise InputError(f"A prefix is at most {MAX_NAME_LENGTH // 2} printable characters, as in night-2/.")
    arguments = {
        "project_id": project.pk,
        "source": source,
        "manifest": manifest,
        "prefix": as_text(prefix).lstrip(),
        "dry_run": dry_run,
    }
    title = f"{'Check' if dry_run else 'Import'} {'images' if source else 'metadata'} from {named['name']}"
    return create_job(import_images, arguments, title=title, scope=project.scope, background=background)


def start_uploaded_import(
    project: Project, files: Sequence[UploadedFile], *, manifest: UploadedFile | None, prefix: str, dry_run: bool
) -> Job:
    if len(files) > 1 and (archives := [file.name for file in files if ARCHIVE_ENDING.search(str(file.name))]):
        others = [file for file in files if file.name not in archives]
        if manifest or len(files) > 2 or not others or not TABLE_NAME.search(str(others[0].name)):
            raise InputError(f"{archives[0]} is an archive. Upload it alone, or with just its manifest.")
        files, manifest = [file for file in files if file.name in archives], others[0]
    return start_image_import(
        project,
        sources.from_uploads(files) if files else None,
        manifest=sources.from_upload(manifest) if manifest else None,
        prefix=prefix,
        dry_run=dry_run,
        background=True,
    )


def import_checked(project: Project, dry_run: Job) -> Job:
    """Do what a dry run has tried, with no second upload."""
    if dry_run.state != Job.State.DONE or not dry_run.arguments["dry_run"]:
        raise ConflictError("Only a finished dry run can be imported.")
    same = {key: dry_run.arguments[key] for key in ("source", "manifest", "prefix")}
    return start_image_import(project, **same, background=True)


def image_imports(project: Project) -> QuerySet[Job]:
    return Job.objects.filter(scope=project.scope, handler=dotted_path(import_images))


def import_images(
    claim: Claim, *, project_id: int, source: Source | None, manifest: Source | None, prefix: str, dry_run: bool
) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    with ExitStack() as stack:
        members = _list(claim, stack, source, prefix) if source else []
        found = [member for member in members if MANIFEST_NAME.search(member.name.removeprefix(prefix))]
        for member in found:
            members.remove(member)
        if members:
            index = NameIndex([member.name for member in members if not TABLE_NAME.search(member.name)])
        else:
            stored = stream_rows(project.images.all(), "name")
            index = NameIndex([name for (name,) in stored if name.startswith(prefix)])
        matches = Matches(
            stack.enter_context(tempfile.TemporaryFile()),
            index,
            prefix=prefix,
            in_project=lambda name: bool(members and image_ids(project, [name])),
        )
        if manifest:
            given = stack.enter_context(sources.opened(manifest))
            matches.add(claim, ManifestFile(given.path, given.name))
        else:
            _add_found(claim, matches, found, prefix)

        outcome, awaited = Outcome(), {}
        if source and (members or not matches):
            awaited = _awaited(project, index, matches)
            progress = partial(claim.report, "Checking images" if dry_run else "Importing images", total=len(members))
            outcome = add_images(
                claim, project, members, metadata=matches, awaited=awaited, dry_run=dry_run, progress=progress
            )
            if not outcome.added + outcome.already_there:
                reasons = _refusals(outcome)[:20] or ["Give PNG, JPEG, TIFF or WebP files, in a folder, zip or tar."]
                raise InputError("\n".join([f"No image could be imported from {source['name']}.", *reasons]))
        return {
            "added": outcome.added,
            "already_there": outcome.already_there,
            "refused": len(outcome.refusals),
            "refusals": _refusals(outcome),
            "not_images": len(outcome.passed_over),
            "passed_over": outcome.passed_over[:LISTED_FILES],
            "without_pixels": _without_pixels(project, index if dry_run and members else None, awaited, outcome),
            "manifest": _finish_manifests(claim, project, matches, index, outcome, dry_run) if matches else None,
            "dry_run": dry_run,
        }


def _list(claim: Claim, stack: ExitStack, source: Source, prefix: str) -> list[NamedFile]:
    path = stack.enter_context(sources.opened(source, unpack=False)).path
    # A staged folder has no name of an archive that could match a folder inside it.
    name = f"{source['name']}/" if source.get("packed") else source["name"]
    listing = open_members(path, name=name, prefix=prefix, progress=partial(claim.report, "Listing files"))
    return stack.enter_context(listing)


def _add_found(claim: Claim, matches: Matches, found: Sequence[NamedFile], prefix: str) -> None:
    for member in found:
        name = member.name.removeprefix(prefix)
        with tempfile.NamedTemporaryFile() as copy:
            try:
                Path(copy.name).write_bytes(member.read())
            except InputError as error:
                raise InputError(f"{name} {error}") from None
            matches.add(claim, ManifestFile(Path(copy.name), name), folder=name[: name.rfind("/") + 1])


def _awaited(project: Project, index: NameIndex, matches: Matches) -> dict[str, str]:
    """Map a file's name to the name that votes gave it: a short name, its subject id, or a longer path."""
    without_pixels = project.images.filter(file="")
    if not without_pixels.exists():
        return {}
    awaited = {}
    for (short,) in stream_rows(without_pixels, "name"):
        if not index.exact(short) and len(fitting := index.fitting(short)) == 1:
            awaited[fitting[0]] = short
    for names in batched(matches, 1000):
        subjects = {name: subject for name in names if (subject := matches[name].get(SUBJECT_ID))}
        waiting = set(without_pixels.filter(name__in=subjects.values()).values_list("name", flat=True))
        for name, subject in subjects.items():
            if subject in waiting and not index.exact(subject):
                awaited.setdefault(name, subject)
    for name, sole_claimant in sole(_claims(without_pixels, index, set(awaited.values()))).items():
        if sole_claimant:
            awaited.setdefault(name, sole_claimant)
    return awaited


def _claims(without_pixels: QuerySet[Image], index: NameIndex, served: set[str]) -> Iterator[tuple[str, str]]:
    """Yield (a file, an image) where the image's name ends with the file's, or its subject named the file."""
    for name, file in stream_rows(without_pixels, "name", f"metadata__{FILE_IN_VOTES}"):
        if name in served or index.exact(name):
            continue
        path = str(file or name)
        if found := next(filter(None, map(index.exact, [path, *ends_of(path)])), None):
            yield found, name
        elif len(fitting := index.fitting(path)) == 1:
            yield fitting[0], name


def _without_pixels(project: Project, pending: NameIndex | None, awaited: dict[str, str], outcome: Outcome) -> int:
    """Count the images known only by their votes, less those to which a dry run's `pending` files would attach."""
    waiting = project.images.filter(file="")
    if pending is None:
        return waiting.count()
    unread = {*outcome.refusals, *outcome.passed_over}
    served: set[str] = set()
    for files in batched(awaited, 1000):
        taken = image_ids(project, files)
        served.update(awaited[file] for file in files if file not in taken and file not in unread)
    names = (name for (name,) in stream_rows(waiting, "name") if name not in served)
    return sum(name in unread or not pending.exact(name) for name in names)


def _refusals(outcome: Outcome) -> list[str]:
    return [f"{name} {reason}" for name, reason in sorted(outcome.refusals.items())[:LISTED_FILES]]


def _finish_manifests(
    claim: Claim, project: Project, matches: Matches, index: NameIndex, outcome: Outcome, dry_run: bool
) -> dict[str, Any]:
    left_out = {*outcome.refusals, *outcome.passed_over}
    without_row = Mismatches()
    for name in index.names:
        if name not in matches and name not in left_out:
            without_row.add(name)
    mismatches = {
        "unmatched_rows": matches.unmatched,
        "repeated_rows": matches.repeated,
        "images_without_row": without_row,
    }
    return {
        "files": matches.manifests,
        "rows": matches.rows,
        "images": len(matches) - sum(name in matches for name in left_out),
        "updated": merge_metadata(claim, project, matches, except_for=left_out, dry_run=dry_run),
        **{key: found.count for key, found in mismatches.items()},
        "named": {key: found.names for key, found in mismatches.items()},
    }
