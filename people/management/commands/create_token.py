from typing import Any

from django.core.management.base import CommandParser

from jobs import command
from people.tokens import create_tokens


class Command(command.Command):
    help = "Make API tokens, and the accounts that are missing."

    def arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="+", metavar="NAME")
        parser.add_argument("--staff", action="store_true", help="make these accounts staff")

    def perform(self, **options: Any) -> command.Result:
        return {"tokens": create_tokens(options["names"], staff=options["staff"])}

    def describe(self, result: command.Result) -> str:
        return "\n".join(f"{name}\t{key}" for name, key in result["tokens"].items())
