from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandParser

from aggregate.management.commands.make_labels import cutoffs, percent
from annotate.models import Placing
from annotate.projects import find_project
from files.errors import InputError
from jobs import command
from jobs.services import NO_WORKER, lacks_worker
from mlrun.loop.rounds import latest_job
from mlrun.loop.services import LIMITS, start_round, status_of, switch_off, switch_on
from mlrun.management.wording import describe_score
from mlrun.recipes import DEFAULT_RECIPE, recipe_names

SETTINGS = ("cutoffs", "positive", "recipe", *LIMITS)


class Command(command.JobCommand):
    help = "Let a model learn from a project's labels as they grow, and choose which images volunteers see next."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("action", nargs="?", default="status", choices=["on", "off", "round", "status"], help="round: train now")
        add("--random-percent", type=percent, metavar="N", help="the share that stays random (default: 20)")
        rule = parser.add_mutually_exclusive_group()
        rule.add_argument("--cutoffs", type=cutoffs, metavar="X,Y", help="learn from labels at these cut-offs")
        rule.add_argument("--majority", action="store_true", help="learn from the majority's labels")
        add("--positive", metavar="P", help="with cut-offs: a class or group to set against all the rest")
        add("--recipe", metavar="R", help=f"one of: {', '.join(recipe_names())} (default: {DEFAULT_RECIPE})")
        add("--image-size", type=int, metavar="N", help="the input's side in pixels (default: from the images)")
        add("--epochs", type=int, metavar="N", help="default: from the number of images")

    def perform(self, **options: Any) -> command.Result:
        project, action = find_project(options["slug"]), options["action"]
        settings = {name: options[name] for name in SETTINGS if options[name] is not None}
        if options["majority"]:
            settings["cutoffs"] = None
        if settings and action != "on":
            raise InputError(f"Settings go with `crowdcut model_loop {project.slug} on`, which also changes them.")
        if options["background"] and action != "round":
            raise InputError("--background goes with `round`.")
        result = {}
        if action == "on":
            switch_on(project, **settings)
            if (job := latest_job(project)) and lacks_worker(job):
                self.warn(f"{NO_WORKER} `crowdcut model_loop {project.slug} round` does its work here.")
        elif action == "off":
            switch_off(project)
        elif action == "round":
            result = self.finish(start_round(project, background=options["background"]))
        return result | status_of(project)

    def describe(self, result: command.Result) -> str:
        return "\n".join(_lines(result))


def _lines(status: command.Result) -> Iterator[str]:
    rule = "the majority"
    if status["cutoffs"]:
        rule = "cut-offs {},{} for {}".format(*status["cutoffs"], status["positive"])
    state = "on" if status["on"] else "off"
    yield f"The model in the loop is {state}: labels by {rule}, {status['random_percent']}% random."
    if status["waiting_for"]:
        yield f"Waiting. {status['waiting_for']}"
    for latest in status["rounds"][:1]:
        yield f"Round {latest['number']} learnt from {sum(latest['learnt'].values()):,} images."
    if status["next_round_at"]:
        yield f"The next round comes at {status['next_round_at']:,} retired images."
    if status["score"]:
        yield from describe_score("Random share", {**status["score"], "simulated": status["simulated"]})
    if prevalence := status["prevalence"]:
        yield f"Prevalence{' (simulated)' if status['simulated'] else ''}, in {prevalence['images']:,} random images:"
        for each in [*prevalence["classes"], {"name": "no label", **prevalence["unlabelled"]}]:
            yield "  {}: {:.1%} (95% interval {:.1%} to {:.1%})".format(each["name"], each["share"], *each["interval"])
    if any(status["served"].values()):
        yield "Images served:"
        yield from (f"  {Placing.Reason(why).label}: {count:,}" for why, count in status["served"].items() if count)
    if status["to_review"]:
        yield f"Images to review: {status['to_review']:,}."
