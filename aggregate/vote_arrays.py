"""A project's counted votes as compact arrays, for the numerical code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Aggregate, IntegerField, Max, Min, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from aggregate.core.consensus.votes import GoldAnswers, Votes
from aggregate.core.crowd import ABSTAIN
from annotate.core.tallies import decode_tallies
from annotate.models import GoldAnswer, Image, ImportedTally, Project, ProjectQueue, Vote
from jobs.rows import stream_rows

IDS_PER_QUERY = 250_000
# Up to this many votes, a web request works through them itself.
SMALL_PROJECT_VOTES = 20_000
LABEL_OR_ABSTAIN = Coalesce("label", Value(ABSTAIN))

# Takes a stage, how much of it is done, and of how much, as `Claim.report` does.
Report = Callable[[str, int, int | None], object]


@dataclass(frozen=True)
class ProjectVotes:
    """The votes, and the ids, in rising order, that the positions of their images and volunteers stand for."""

    votes: Votes
    image_ids: np.ndarray
    volunteer_ids: np.ndarray


class Joined(Aggregate):
    """A column as one text. Parsing that is several times as fast as fetching a tuple per row."""

    template = "group_concat(%(expressions)s, '%(separator)s')"
    output_field = TextField()

    def __init__(self, column: Any, separator: str = ",") -> None:
        super().__init__(column, separator=separator)

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "string_agg((%(expressions)s)::text, '%(separator)s')"
        return self.as_sql(compiler, connection, template=template, **extra)


def is_small(project: Project) -> bool:
    # Every stored vote has had a number, also those that do not count, while only the total holds imported tallies.
    return max(ProjectQueue.objects.values_list("votes", "last_change").get(project=project)) <= SMALL_PROJECT_VOTES


def fetch_columns(rows: QuerySet[Any], columns: Sequence[Any]) -> list[np.ndarray]:
    """Read integer columns without nulls in one query, in order of the rows' ids."""
    joined = {f"column_{number}": Joined(column) for number, column in enumerate(["pk", *columns])}
    texts = rows.aggregate(**joined)
    ids, *values = (np.fromstring(texts[name] or "", np.int64, sep=",") for name in joined)
    order = np.argsort(ids, kind="stable")
    return [column[order] for column in values]


def read_columns(
    rows: QuerySet[Any], columns: Sequence[Any], *, within: QuerySet[Any], report: Report | None = None
) -> list[np.ndarray]:
    """Like `fetch_columns` for any number of rows, with each column in the smallest type that holds it.

    `within` holds all of `rows`, and has an index that gives its first and last id.
    """
    first, last = (within.aggregate(end=end("pk", default=0))["end"] for end in (Min, Max))
    parts: list[list[np.ndarray]] = [[np.zeros(0, np.int8)] for _ in columns]
    for start in range(first, last + 1, IDS_PER_QUERY):
        if report:
            report("Reading votes", start - first, last + 1 - first)
        found = fetch_columns(rows.filter(pk__gte=start, pk__lt=start + IDS_PER_QUERY), columns)
        for part, column in zip(parts, found, strict=True):
            part.append(column.astype(np.min_scalar_type(-1 - abs(column).max(initial=0))))
    return [np.concatenate(parts.pop(0)) for _ in columns]


def number_ids(*columns: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the distinct ids of all columns in order, and each column as positions among them."""
    occurs = np.zeros(max(int(column.max(initial=0)) for column in columns) + 1, bool)
    for column in columns:
        occurs[column] = True
    positions = np.cumsum(occurs, dtype=np.int32) - 1
    return np.flatnonzero(occurs), [positions[column] for column in columns]


def load_votes(project: Project, report: Report | None = None) -> ProjectVotes:
    """Read the counted votes in the order in which they were stored, with imported tallies and answers to gold.

    Archived images and excluded volunteers are left out. Every image has a vote, if only an abstention.
    """
    classes = len(project.classes)
    # The votes of a volunteer who is being excluded count until the recount reaches them.
    counted = project.votes.filter(status=Vote.Status.COUNTED)
    if excluded := list(project.participations.filter(excluded=True).values_list("volunteer", flat=True)):
        counted = counted.exclude(volunteer__in=excluded)
    image, volunteer, label = read_columns(
        counted, ["image", "volunteer", LABEL_OR_ABSTAIN], within=project.votes.all(), report=report
    )
    imported = _imported_tallies(project)
    if archived := list(project.images.filter(withheld=Image.Withheld.ARCHIVED).values_list("pk", flat=True)):
        kept = ~np.isin(image, archived)
        image, volunteer, label = image[kept], volunteer[kept], label[kept]
        for image_id in archived:
            imported.pop(image_id, None)
    gold = load_gold_answers(project)
    usable = (gold.label != ABSTAIN) & ~np.isin(gold.volunteer, excluded)

    image_ids, (image, tallied) = number_ids(image, np.fromiter(imported, np.int64))
    volunteer_ids, (volunteer, gold_volunteer) = number_ids(volunteer, gold.volunteer[usable])
    counts = None
    if imported:
        counts = np.zeros((len(image_ids), 1 + classes), np.int32)
        counts[tallied] = decode_tallies(list(imported.values()), classes)
    votes = Votes(
        len(image_ids),
        len(volunteer_ids),
        classes,
        image,
        volunteer,
        label,
        tallies=counts,
        gold=GoldAnswers(gold_volunteer, gold.label[usable], gold.truth[usable]) if usable.any() else None,
        possible=_possible_classes(project, image_ids),
    )
    return ProjectVotes(votes, image_ids, volunteer_ids)


def load_gold_answers(project: Project) -> GoldAnswers:
    """Each volunteer's first answer to each gold image, by volunteer id and with abstentions.

    Later answers follow the feedback, and measure memory. Where the gold names a group, an answer within it is
    taken as right, and one outside it is spread over the group's classes.
    """
    answers = GoldAnswer.objects.filter(participation__project=project)
    columns = ["participation__volunteer", "image", LABEL_OR_ABSTAIN, "truth", Cast("correct", IntegerField())]
    found = read_columns(answers, columns, within=GoldAnswer.objects.all())
    _, first = np.unique(found[0].astype(np.int64) << 32 | found[1], return_index=True)
    volunteer, image, label, right_class, correct = (column[first] for column in found)
    truth = np.eye(len(project.classes), dtype=np.float32)[np.where(correct, label, right_class)]
    groups = {image_id: right for image_id, right in project.gold.values_list("image", "classes") if len(right) > 1}
    for row in np.flatnonzero((correct == 0) & np.isin(image, list(groups))):
        if right_class[row] in (right := groups[image[row]]):
            truth[row, right] = 1 / len(right)
    return GoldAnswers(volunteer, label, truth)


def _imported_tallies(project: Project) -> dict[int, str]:
    rows = stream_rows(ImportedTally.objects.filter(job__scope=project.scope), "pk", "image", "tally")
    latest = {image: tally for _, image, tally in rows}
    return {image: tally for image, tally in latest.items() if tally}


def _possible_classes(project: Project, image_ids: np.ndarray) -> np.ndarray | None:
    gold = dict(project.gold.values_list("image", "classes"))
    positions = np.flatnonzero(np.isin(image_ids, list(gold)))
    if not len(positions):
        return None
    possible = np.ones((len(image_ids), len(project.classes)), bool)
    possible[positions] = False
    for position in positions:
        possible[position, gold[image_ids[position]]] = True
    return possible
