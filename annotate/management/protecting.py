"""The option that names a protected cut-off."""

from argparse import ArgumentTypeError

from django.core.management.base import CommandParser

from annotate.management.options import pair


def add_protect_option(parser: CommandParser, *, default: str) -> None:
    parser.add_argument(
        "--protect",
        type=_cutoff,
        metavar="CLASS=PERCENT",
        help=f"a low cut-off whose images the adaptive rule must not miss, or none (default: {default})",
    )


def _cutoff(text: str) -> dict[str, int]:
    if text == "none":
        return {}
    name, percent = pair(text)
    if not percent.isdecimal():
        raise ArgumentTypeError(f"write a whole percentage as in muon=20, not {text!r}")
    return {name: int(percent)}
