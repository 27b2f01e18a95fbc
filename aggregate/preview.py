"""What a rule would do, for staff who are choosing it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from aggregate.core.cutoffs import percent_bins, percentages
from aggregate.cutoffs import Census, Rule, ready_parts, take_census
from annotate.classes import Category

SAMPLE_IMAGES = 8


@dataclass(frozen=True)
class Sample:
    image_id: int
    name: str
    percent: float
    votes: int  # Those that it really has.


class Preview:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.census: Census = take_census(rule.project, rule.min_votes)
        self.labels = rule.apply(self.census.counts)[0]

    def count(self, label: int) -> int:
        """How many images get the label, which may be UNLABELLED."""
        return int(self.census.images[self.labels == label].sum())

    def histogram(self, category: Category) -> dict[int, dict[int, int]]:
        """Return {percentage of votes for the category: {label: images}}."""
        bars: dict[int, dict[int, int]] = {}
        bins = percent_bins(self.census.counts, category.members)
        for percent, label, images in sorted(
            zip(*(a.tolist() for a in (bins, self.labels, self.census.images)), strict=True)
        ):
            bar = bars.setdefault(percent, {})
            bar[label] = bar.get(label, 0) + images
        return bars

    def around(self, label: int) -> tuple[list[Sample], list[Sample]]:
        """Return images that only just get the label, and images that only just miss it, with their votes for it."""
        category = list(self.rule.minimums)[label]
        support = percentages(self.census.counts, category.members)
        inside = self.labels == label
        order = np.argsort(support, kind="stable")
        return self._samples(order[inside[order]], support), self._samples(order[~inside[order]][::-1], support)

    def _samples(self, nearest_first: np.ndarray, percents: np.ndarray) -> list[Sample]:
        parts = [part.order_by("rank") for part in ready_parts(self.rule.project, self.rule.min_votes)]
        samples: list[Sample] = []
        for index, images in product(nearest_first[:SAMPLE_IMAGES], parts):
            if wanted := SAMPLE_IMAGES - len(samples):
                found = images.filter(tally=self.census.tallies[index]).values_list("pk", "name", "counted")[:wanted]
                samples += [Sample(image_id, name, float(percents[index]), votes) for image_id, name, votes in found]
        return samples
