"""The adaptive rule at work on a project's stored votes and weights. Reach it as `ledger.judge`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annotate.core import tallies
from annotate.core.retirement import TIE, AdaptiveRule, Protection, judge
from annotate.models import CrowdFit, Project, Verdict, Vote
from files.output import batched
from jobs.rows import fetch, insert_rows, select_rows, update_rows
from jobs.statements import marks, query

SHIFT_TYPE = np.dtype("<f4")
MAX_PROTECTED_PERCENT = 50
GRID_PROTECTED_PERCENT = 20  # The cut-off of Muon Hunters 2.


class Ruling(NamedTuple):
    """A row of `Verdict`."""

    needed: int
    label: int | None
    confidence: float
    tally: str
    ceiling: int
    protected: str


def protection_of(project: Project) -> Protection | None:
    if project.protected is not None:
        chosen = project.protected
        return Protection(tuple(chosen["members"]), chosen["percent"]) if chosen else None
    # A grid is a search for the first class, and volunteers miss a faint one far more often than they invent it.
    return Protection((0,), GRID_PROTECTED_PERCENT) if project.kind == Project.Kind.GRID else None


class Judge:
    def __init__(self, project_id: int) -> None:
        # Read afresh, under the ledger's lock, since staff may have changed the rule while the request waited.
        [project] = fetch(Project, "id = %s", project_id)
        self._project_id, self._classes = project_id, len(project.classes)
        self._rule = _rule_of(project)
        protection = self._rule.protection
        self._protected = f"{protection.percent} % for {list(protection.members)}" if protection else ""
        self._rulings: dict[int, Ruling | None] = {}

    def load(self, image_ids: Collection[int]) -> None:
        self._rulings |= dict.fromkeys(image_ids)
        for image_id, *row in select_rows(Verdict, ("image_id", *Ruling._fields), "image_id", image_ids):
            self._rulings[image_id] = Ruling(*row)

    def ruling(self, image_id: int, tally: str) -> Ruling | None:
        """The image's verdict, if it still holds: new weights do not void it, but new votes or stricter terms do."""
        ruling = self._rulings[image_id]
        if ruling is None or ruling.tally != tally:
            return None
        strict_enough = ruling.ceiling >= self._rule.ceiling and self._protected in ("", ruling.protected)
        return ruling if strict_enough or tallies.total(tally) >= self._rule.ceiling else None

    def decide(self, images: Mapping[int, str]) -> None:
        """Reach and store a verdict on each of {image id: tally}. Their votes must be stored already."""
        if not images:
            return
        counts = np.array([tallies.decode(tally, self._classes) for tally in images.values()])
        needed, labels, confidences, _ = judge(self._rule, counts, self._shifts(images))
        new: list[tuple[object, ...]] = []
        changed: list[tuple[object, ...]] = []
        for (image_id, tally), *verdict in zip(
            images.items(), needed.tolist(), labels.tolist(), confidences.round(4).tolist(), strict=True
        ):
            votes, label, confidence = verdict
            ruling = Ruling(
                votes, None if label == TIE else label, confidence, tally, self._rule.ceiling, self._protected
            )
            if ruling != (before := self._rulings[image_id]):
                (changed if before else new).append((*ruling, image_id))
            self._rulings[image_id] = ruling
        insert_rows(Verdict, (*Ruling._fields, "image_id"), new)
        update_rows(Verdict, Ruling._fields, changed)

    def _shifts(self, images: Mapping[int, str]) -> np.ndarray:
        """A vote of which nothing is known, such as a newcomer's or one in an imported tally, has no shift."""
        places = {image_id: place for place, image_id in enumerate(images)}
        shifts, size = np.zeros((len(images), self._classes)), self._classes * SHIFT_TYPE.itemsize
        for batch in batched((image_id for image_id, tally in images.items() if tally), 1000):
            # Not a join, which a planner might start from the project's many shifts, and not from the few votes.
            found = query(
                "SELECT image_id, (SELECT shifts FROM annotate_voteshift WHERE project_id = %s "
                "AND volunteer_id = vote.volunteer_id AND label = vote.label) "
                f"FROM annotate_vote vote WHERE image_id IN ({marks(batch)}) AND status = %s",
                [self._project_id, *batch, Vote.Status.COUNTED.value],
            )
            if rows := [row for row in found if row[1] is not None]:
                # A class may have been added since the fit.
                packed = b"".join(bytes(row[1])[:size].ljust(size, b"\0") for row in rows)
                of_votes = np.frombuffer(packed, SHIFT_TYPE).reshape(len(rows), -1)
                np.add.at(shifts, [places[row[0]] for row in rows], of_votes)
        return shifts


def _rule_of(project: Project) -> AdaptiveRule:
    protection, classes = protection_of(project), len(project.classes)
    fit = next(iter(fetch(CrowdFit, "project_id = %s", project.pk)), None)
    if fit is None:
        return AdaptiveRule(project.votes_needed, protection)
    if protection and list(protection.members) == fit.members:
        protection = replace(protection, spread=tuple(fit.spread))
    head_starts = np.array([*fit.head_starts, *[0] * classes][:classes])
    return AdaptiveRule(project.votes_needed, protection, fit.vote_weight, head_starts)
