from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotate.importers.images import start_image_import
from annotate.projects import find_project
from jobs import command


class Command(command.JobCommand):
    help = "Add the images of a folder and its subfolders. Repeating it adds only what is missing."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("path", type=Path)
        parser.add_argument("--prefix", default="", help="put this before each image's name, as in night-2/")

    def perform(self, **options: Any) -> command.Result:
        project = find_project(options["slug"])
        job = start_image_import(project, options["path"], prefix=options["prefix"], background=options["background"])
        result = self.finish(job)
        for refusal in result.get("refusals", []):
            self.warn(refusal)
        if others := result.get("passed_over"):
            names = ", ".join(others[:10]) + (", …" if len(others) > 10 else "")
            self.warn(f"Passed over, as not an image: {names}. Save any that is one as PNG, JPEG, TIFF or WebP.")
        return result

    def describe(self, result: command.Result) -> str:
        return "Added {added:,} images; {already_there:,} were already there, and {refused:,} refused.".format(**result)
