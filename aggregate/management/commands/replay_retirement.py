from typing import Any

from django.core.management.base import CommandParser

from aggregate.label_sets import find_label_set
from aggregate.replaying import USUAL_CEILING, start_replay
from annotate.management.protecting import add_protect_option
from annotate.projects import find_project
from jobs import command


class Command(command.JobCommand):
    help = "Show what adaptive retirement would have saved on a project's past votes. It changes nothing."

    def arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("slug")
        add("--truth", metavar="NAME", help="the label set to score against (default: the majority of all votes)")
        add(
            "--votes",
            type=int,
            metavar="N",
            help=f"the most votes an image gets (default: the project's number, or {USUAL_CEILING} where that is 1)",
        )
        add_protect_option(parser, default="the project's")

    def perform(self, **options: Any) -> command.Result:
        project = find_project(options["slug"])
        truth = find_label_set(project, options["truth"]) if options["truth"] else None
        job = start_replay(
            project, truth=truth, ceiling=options["votes"], cutoff=options["protect"], background=options["background"]
        )
        return self.finish(job)

    def describe(self, result: command.Result) -> str:
        fixed, adaptive = result["rules"]["fixed"], result["rules"]["adaptive"]
        rows = [
            ("", "fixed", "adaptive"),
            ("votes an image", *(f"{rule['votes_per_image']:.2f}" for rule in (fixed, adaptive))),
            (
                "agreement" if result["is_agreement"] else "accuracy",
                *(f"{rule['accuracy']:.1%}" for rule in (fixed, adaptive)),
            ),
            *(
                (f"recall of {name} ({result['counts'][name]:,})", f"{recall:.1%}", f"{adaptive['recall'][name]:.1%}")
                for name, recall in fixed["recall"].items()
            ),
        ]
        width = max(len(row[0]) for row in rows)
        lines = [
            f"{result['images']:,} images with up to {result['votes']} votes, "
            f"against {result['truth'] or 'the majority of all votes'}{' (simulated)' if result['simulated'] else ''}:",
            *(f"{title:{width}}  {left:>8}  {right:>8}" for title, left, right in rows),
        ]
        if kept := result["protected"]:
            lines.append(
                f"Of the {kept['images']:,} images with {kept['percent']} % or more for {kept['class']}, "
                f"the adaptive rule keeps {kept['kept']:,}."
            )
        return "\n".join(lines)
