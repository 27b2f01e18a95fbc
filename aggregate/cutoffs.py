"""Labels from vote percentages. The page, the command and the API all go through `Rule`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Any

import numpy as np

from aggregate.census import as_counts, ready_images, take_census
from aggregate.core.completion import chances_of_meeting
from aggregate.core.cutoffs import UNLABELLED, apply_minimums, votes_for
from aggregate.label_sets import LabelRow, check_name, save_label_set
from aggregate.models import LabelSet
from annotate.classes import Category, find_category, named_categories, positive_and_rest
from annotate.core.rates import fit_spreads
from annotate.importers.unfinished import require_finished_imports
from annotate.judging import MAX_PROTECTED_PERCENT
from annotate.models import Project
from annotate.retirement import protected_cutoff
from annotate.votes_needed import last_recount
from files.errors import ConflictError, InputError
from files.output import batched
from jobs.models import Job
from jobs.rows import stream_rows

EVERY = "*"
# A cut-off is refused once early retirement has probably cost it this share of its images.
MOST_MISSED = 0.05


@dataclass(frozen=True)
class Rule:
    """A minimum vote percentage per class or group, for retired images or those with `min_votes`."""

    project: Project
    minimums: dict[Category, int]
    min_votes: int | None
    origin: dict[str, Any]

    def apply(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return apply_minimums(counts, [category.members for category in self.minimums], list(self.minimums.values()))

    def label_images(self, key: str) -> Iterator[tuple[Any, int, float]]:
        """Yield (the image's `key`, label, confidence) for each image that gets a label, in order of `key`."""
        for batch in batched(stream_rows(ready_images(self.project, self.min_votes), key, "tally"), 20_000):
            distinct = list({tally for _, tally in batch})
            labels, shares = self.apply(as_counts(self.project, distinct))
            verdicts = dict(zip(distinct, zip(labels.tolist(), shares.round(4).tolist(), strict=True), strict=True))
            yield from ((image, *verdicts[tally]) for image, tally in batch if verdicts[tally][0] != UNLABELLED)


def cutoff_rule(project: Project, x: int, y: int, *, positive: str | None = None, min_votes: int | None = None) -> Rule:
    """(X, Y): positive at X % of the votes or more; the rest where other classes have 100 − Y % or more."""
    chosen, rest = positive_and_rest(project, positive)
    if not (0 <= x <= 100 and 0 <= y <= 100):
        raise InputError(f"The cut-offs are percentages, from 0 to 100, not {x} and {y}.")
    if y >= x:
        raise InputError(
            f"Y must be below X, or an image could get both labels, but X is {x} and Y is {y}. "
            f"X is the least percentage for {chosen.name} and Y the most for {rest.name}: try 20,0."
        )
    origin = {"method": "cutoffs", "x": x, "y": y, "positive": chosen.name}
    return _rule(project, {chosen: x, rest: 100 - y}, min_votes, origin)


def agreement_rule(project: Project, percents: Mapping[str, int], *, min_votes: int | None = None) -> Rule:
    """The name EVERY stands for each class that has no other minimum, alone or in a group."""
    named = {name: percent for name, percent in percents.items() if name != EVERY or EVERY in project.classes}
    minimums = {find_category(project, name): percent for name, percent in named.items()}
    if not percents or len(minimums) < len(named):
        raise InputError("Give each class or group one minimum percentage.")
    if len(named) < len(percents):
        covered = {member for category in minimums for member in category.members}
        classes = named_categories(project)[: len(project.classes)]
        minimums |= {each: percents[EVERY] for each in classes if covered.isdisjoint(each.members)}
    for category, percent in minimums.items():
        if not 1 <= percent <= 100:
            raise InputError(f"The minimum for {category.name} must be from 1 to 100, not {percent}.")
    for one, other in combinations(minimums, 2):
        if not set(one.members).isdisjoint(other.members):
            raise InputError(
                f"{one.name} and {other.name} overlap, and an image that meets two minimums gets no label. "
                "Give a minimum for only one of them."
            )
    ordered = dict(sorted(minimums.items(), key=lambda item: item[0].members))
    return _rule(project, ordered, min_votes, {"method": "agree"})


def _rule(project: Project, minimums: dict[Category, int], min_votes: int | None, origin: dict[str, Any]) -> Rule:
    named = {category.name: percent for category, percent in minimums.items()}
    which = "Retired images" if min_votes is None else f"Images with {min_votes} votes or more"
    terms = ", ".join(f"{name} ≥ {percent} %" for name, percent in named.items())
    description = f"{which}, labelled by their share of votes: {terms}."
    if project.is_adaptive:
        origin = {**origin, "completed_to": project.votes_needed, "protected": protected_cutoff(project)}
        description += (
            f" Retirement was adaptive, so each tally short of {project.votes_needed} votes "
            "was completed with its probable remaining votes."
        )
        origin["caution"] = _caution(named, origin["protected"])
        description = f"{description} {origin['caution']}".strip()
    return Rule(
        project,
        minimums,
        min_votes,
        {**origin, "minimums": named, "min_votes": min_votes, "description": description},
    )


def _caution(minimums: dict[str, int], protected: dict[str, int]) -> str:
    """An image retires once its majority is sure, which settles a minority's cut-off only if that is protected."""
    for name, percent in minimums.items():
        if percent < MAX_PROTECTED_PERCENT and protected.get(name, 100) > percent:
            return (
                f"Images retired before it was settled whether {name} reaches {percent} %, so some may be missed. "
                "Protect that cut-off on the Retirement tab, and those in doubt reopen for more votes."
            )
    return ""


def _refuse_many_misses(rule: Rule) -> None:
    """Where a class has some protection, or the votes are clear, the caution in the label set is enough."""
    project = rule.project
    voted, retired = take_census(project, 1), take_census(project, None)
    for category, percent in rule.minimums.items():
        if percent >= MAX_PROTECTED_PERCENT or category.name in rule.origin["protected"]:
            continue
        [spread] = fit_spreads(votes_for(voted.cast, category.members)[:, None], voted.cast.sum(axis=1), voted.images)
        hits, totals = votes_for(retired.cast, category.members), retired.cast.sum(axis=1)
        expected = retired.images * chances_of_meeting(hits, totals, spread, percent, project.votes_needed)
        missed = expected[apply_minimums(retired.counts, [category.members], [percent])[0] == UNLABELLED].sum()
        if missed >= max(1, MOST_MISSED * expected.sum()):
            raise ConflictError(
                f"About {missed:,.0f} of the {expected.sum():,.0f} images in which {category.name} would reach "
                f"{percent} % retired too early to show it. Protect that cut-off on the Retirement tab, and those in "
                "doubt reopen for more votes. Or label the images as they are, with --min-votes 1."
            )


def require_settled_votes(project: Project) -> None:
    require_finished_imports(project)
    if (recount := last_recount(project)) and recount.state != Job.State.DONE:
        raise ConflictError(
            f"Job {recount.pk} ({recount.title}) is unfinished, so some images are wrongly retired or open. "
            "Wait for it, start `crowdcut serve` to run it, or try it again on the Jobs tab."
        )


def require_fair_labels(rule: Rule) -> None:
    """What a rule must pass before its labels are frozen or exported."""
    require_settled_votes(rule.project)
    if rule.origin.get("caution") and rule.min_votes is None:
        _refuse_many_misses(rule)


def freeze(rule: Rule, name: str) -> LabelSet:
    project = rule.project
    check_name(project, name)
    require_fair_labels(rule)
    considered, voted = ready_images(project, rule.min_votes).count(), ready_images(project, 1).count()
    if not considered:
        raise InputError(
            f"None of the {voted:,} images with votes has enough of them yet. "
            "Gather or import more votes, or label them as they are with --min-votes 1."
        )
    rows = (LabelRow(*row) for row in rule.label_images("pk"))
    if (first := next(rows, None)) is None:
        raise InputError("No image meets exactly one of these minimums. Loosen the cut-offs.")
    return save_label_set(
        project,
        name,
        list(rule.minimums),
        chain([first], rows),
        source=LabelSet.Source.CROWD,
        origin=rule.origin,
        considered=considered,
        voted=voted,
    )
