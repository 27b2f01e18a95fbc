"""Command-line spellings that several commands share."""

from argparse import ArgumentTypeError

from django.core.management.base import CommandParser


def pair(text: str) -> tuple[str, str]:
    left, equals, right = text.rpartition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} lacks an equals sign")
    return left.strip(), right.strip()


def comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def pairs(text: str) -> dict[str, str]:
    found = [pair(item) for item in comma_list(text)]
    if len(dict(found)) < len(found):
        raise ArgumentTypeError(f"{text!r} names something twice")
    return dict(found)


def add_table_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        type=pair,
        metavar="FROM=TO",
        help="read the answer FROM as the class TO; FROM= drops it, and '*=TO' takes all other answers",
    )
    parser.add_argument(
        "--columns", default={}, type=pairs, metavar="ROLE=NAME,…", help="as in image=A,volunteer=B,label=C"
    )
