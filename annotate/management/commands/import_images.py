from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotate.importers.image_job import MISMATCHES, start_image_import
from annotate.projects import find_project
from files import sources
from jobs import command

SHOWN = 10


class Command(command.JobCommand):
    help = "Add the images of a folder, zip or tar. Repeating it adds only what is missing."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("path", type=Path, nargs="?", help="leave it out to add only a manifest's metadata")
        parser.add_argument("--manifest", type=Path, metavar="CSV", help="a table of file names and their metadata")
        parser.add_argument("--prefix", default="", help="put this before each image's name, as in night-2/")
        parser.add_argument("--dry-run", action="store_true", help="check everything, and change nothing")

    def perform(self, **options: Any) -> command.Result:
        project, background = find_project(options["slug"]), options["background"]
        # The manifest first: a wrong path to it should show before a large folder is staged.
        manifest, source = (
            sources.from_path(options[key], background=background) if options[key] else None
            for key in ("manifest", "path")
        )
        job = start_image_import(
            project,
            source,
            manifest=manifest,
            prefix=options["prefix"],
            dry_run=options["dry_run"],
            background=background,
        )
        result = self.finish(job)
        if not background:
            self._warn_of(result)
        return result

    def _warn_of(self, result: command.Result) -> None:
        for refusal in result["refusals"]:
            self.warn(refusal)
        if result["not_images"]:
            self._list("Files passed over, as not PNG, JPEG, TIFF or WebP", result["not_images"], result["passed_over"])
        for key, words in MISMATCHES.items():
            if (manifest := result["manifest"]) and manifest[key]:
                self._list(str(words), manifest[key], manifest["named"][key])

    def _list(self, words: str, count: int, names: list[str]) -> None:
        self.warn(f"{words} ({count:,}): {'; '.join(names[:SHOWN])}{'; …' if count > SHOWN else ''}")

    def describe(self, result: command.Result) -> str:
        lines = []
        if result["added"] or result["already_there"]:
            verb = "Would add" if result["dry_run"] else "Added"
            counts = "{added:,} images; {already_there:,} were already there, and {refused:,} refused."
            lines.append(f"{verb} {counts.format(**result)}")
        if manifest := result["manifest"]:
            counts = "{images:,} images have a row in the manifest; it changes {updated:,} that were already there."
            lines.append(counts.format(**manifest))
        if result["without_pixels"]:
            lines.append(f"{result['without_pixels']:,} images still have votes and no pixels.")
        return "\n".join([*lines, *["This was a dry run: nothing was changed."] * result["dry_run"]])
