from argparse import ArgumentTypeError
from typing import Any

from django.core.management.base import CommandParser

from aggregate.cutoffs import agreement_rule, cutoff_rule, freeze
from aggregate.label_sets import find_label_set, summary_of
from aggregate.management.wording import describe_label_set
from aggregate.sampling import draw_sample
from annotate.management.options import comma_list, pairs
from annotate.projects import find_project
from files.errors import InputError
from jobs import command

# Each option, and the methods that it goes with.
OPTIONS = {
    "positive": ["cutoffs"],
    "min_votes": ["cutoffs", "agree"],
    "per_class": ["sample"],
    "exclude": ["sample"],
    "seed": ["sample"],
}


def percent(text: str) -> int:
    try:
        return int(text.removesuffix("%"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole percentage") from None


def cutoffs(text: str) -> list[int]:
    if len(values := comma_list(text)) != 2:
        raise ArgumentTypeError(f"give two percentages, as in 20,0, not {text!r}")
    return [percent(value) for value in values]


def minimums(text: str) -> dict[str, int]:
    return {name: percent(value) for name, value in pairs(text).items()}


class Command(command.Command):
    help = "Freeze a label set: from vote percentages, or as a sample of another label set."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("name", help="the new label set's name")
        method = parser.add_mutually_exclusive_group(required=True).add_argument
        method(
            "--cutoffs", type=cutoffs, metavar="X,Y", help="positive from X %% of votes; the rest up to Y %%"
        )
        method("--agree", type=minimums, metavar="CLASS=PERCENT,…", help="a minimum per class or group")
        method("--sample", metavar="FROM", help="draw from this label set")
        add("--positive", metavar="P", help="the class or group that is set against the rest")
        add("--min-votes", type=int, metavar="N", help="label every image with N votes, retired or not")
        add("--per-class", type=int, metavar="N")
        add("--exclude", action="append", metavar="NAME", help="draw no image of this label set")
        add("--seed", type=int, metavar="N")

    def perform(self, **options: Any) -> command.Result:
        for option, methods in OPTIONS.items():
            if options[option] is not None and all(options[method] is None for method in methods):
                raise InputError(f"--{option.replace('_', '-')} goes with --{' or --'.join(methods)}.")
        project, name, min_votes = find_project(options["slug"]), options["name"], options["min_votes"]
        if options["cutoffs"]:
            rule = cutoff_rule(
                project, *options["cutoffs"], positive=options["positive"], min_votes=min_votes
            )
            return summary_of(freeze(rule, name))
        if options["agree"]:
            return summary_of(freeze(agreement_rule(project, options["agree"], min_votes=min_votes), name))
        if options["per_class"] is None:
            raise InputError("Say how many images to draw, with --per-class N.")
        source = find_label_set(project, options["sample"])
        exclude = [find_label_set(project, other) for other in options["exclude"] or []]
        return summary_of(
            draw_sample(
                source, name, per_class=options["per_class"], exclude=exclude, seed=options["seed"] or 0
            )
        )

    def describe(self, result: command.Result) -> str:
        return describe_label_set(result)
