"""How an image's first votes foretell the rest.

Each image has a rate: the chance that a vote on it goes to a given class. A *spread* gives the share of a
project's images at each of RATES. It is fitted to the project's own tallies by likelihood, which does not depend
on why the voting on an image stopped, so images that retired early do not bias it.
"""

import numpy as np

# Closer together near 0 and 1, where most images lie.
RATES = np.sin((np.arange(40) + 0.5) * np.pi / 80) ** 2
# Jeffreys' prior, for a project of which nothing is known.
EVEN_SPREAD = np.full(len(RATES), 1 / len(RATES))
STEPS = 300


def fit_spreads(hits: np.ndarray, totals: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Return a spread for each column of `hits`, (tallies, columns). `images` have each tally, of `totals` votes."""
    columns, base = hits.shape[1], int(totals.max(initial=0)) + 1
    cases, case = np.unique(totals[:, None].astype(np.int64) * base + hits, return_inverse=True)
    cells = case.reshape(hits.shape) + len(cases) * np.arange(columns)
    seen = np.bincount(cells.ravel(), np.repeat(images, columns), columns * len(cases)).reshape(columns, len(cases))
    likelihood = _likelihood(cases % base, cases // base)
    spreads = np.tile(EVEN_SPREAD, (columns, 1))
    for _ in range(STEPS):
        # One imagined image keeps every rate possible.
        spreads = spreads * ((seen / (spreads @ likelihood.T)) @ likelihood) + EVEN_SPREAD
        spreads /= spreads.sum(axis=1, keepdims=True)
    return spreads


def rates_given(spread: np.ndarray, hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The spread among the images that have so many `hits` in `totals` votes: (tallies, rates)."""
    weights = spread * _likelihood(hits, totals)
    return weights / weights.sum(axis=1, keepdims=True)


def chances_of_reaching(spread: np.ndarray, goal: int, ceiling: int) -> np.ndarray:
    """[votes, hits]: the chance of having `goal` hits after `ceiling` votes. The last column is the goal."""
    chances, hits = np.zeros((ceiling + 1, goal + 1)), np.arange(goal)
    chances[:, goal] = 1
    for votes in reversed(range(ceiling)):
        next_hits = rates_given(spread, hits, np.maximum(hits, votes)) @ RATES
        chances[votes, :goal] = next_hits * chances[votes + 1, 1:] + (1 - next_hits) * chances[votes + 1, :goal]
    return chances


def _likelihood(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """(tallies, rates), each row up to a factor."""
    logs = np.outer(hits, np.log(RATES)) + np.outer(totals - hits, np.log1p(-RATES))
    return np.exp(logs - logs.max(axis=1, keepdims=True))
