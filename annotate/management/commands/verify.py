from typing import Any

from django.core.management.base import CommandParser

from annotate.models import Project
from annotate.verification import find_problems
from files.errors import InputError
from jobs import command


class Command(command.Command):
    help = "Check that every image's tally and state agree with its votes."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repair", action="store_true", help="rebuild the ones that do not")

    def perform(self, **options: Any) -> command.Result:
        projects = list(Project.objects.exclude(status=Project.Status.DELETING).order_by("slug"))
        problems = 0
        for project in projects:
            for problem in find_problems(project, repair=options["repair"]):
                self.warn(problem)
                problems += 1
        if problems and not options["repair"]:
            raise InputError(f"Records that disagree with the votes: {problems:,}. Rebuild them with --repair.")
        return {"projects": len(projects), "repaired": problems}

    def describe(self, result: command.Result) -> str:
        repaired = f" {result['repaired']:,} records were rebuilt." if result["repaired"] else ""
        return f"Tallies and states agree with the votes in {result['projects']} projects.{repaired}"
