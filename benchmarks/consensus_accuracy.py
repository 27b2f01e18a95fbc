"""Score the consensus methods against the truth, and print the tables of docs/consensus.md.

Run it as `python -m benchmarks.consensus_accuracy FOLDER`, where FOLDER holds SET/votes.csv and SET/truth.csv.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from aggregate.core.consensus.votes import Votes
from tests.aggregate import crowds

Sets = dict[str, tuple[Votes, np.ndarray]]


def score(sets: Sets) -> np.ndarray:
    """Percentages, as (sets, [accuracy, calibration error], methods)."""
    scores = []
    for votes, truth in sets.values():
        voted = np.where(votes.counts().any(axis=1), truth, -1)
        estimates = [method.estimate(votes) for method in crowds.METHODS.values()]
        scores.append([[of(each, voted) for each in estimates] for of in (crowds.accuracy, crowds.calibration_error)])
    return 100 * np.array(scores)


def print_table(headings: list[str], rows: dict[str, np.ndarray]) -> None:
    print(f"| {' | '.join(headings)} |\n| --- |{' --: |' * (len(headings) - 1)}")
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures.ravel())} |")
    print()


def places(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the members of each group from 0, in a random order."""
    order = np.lexsort((rng.random(len(groups)), groups))
    numbers = np.empty(len(groups), np.int32)
    numbers[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return numbers


def three_votes_an_image(votes: Votes, rng: np.random.Generator) -> Votes:
    return votes.subset(places(votes.image, rng) < 3)


def half_the_volunteers(votes: Votes, rng: np.random.Generator) -> Votes:
    return votes.subset((rng.random(votes.volunteers) < 0.5)[votes.volunteer])


def five_votes_a_volunteer(votes: Votes, rng: np.random.Generator) -> Votes:
    """Split each volunteer into strangers."""
    keys = places(votes.volunteer, rng) // 5 * votes.volunteers + votes.volunteer
    strangers, volunteer = np.unique(keys, return_inverse=True)
    return replace(votes, volunteers=len(strangers), volunteer=volunteer.astype(np.int32))


def tallies_only(votes: Votes, rng: np.random.Generator) -> Votes:
    return replace(votes.subset(votes.label < 0), tallies=np.pad(votes.counts(), [(0, 0), (1, 0)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="for the thinned sets and the simulated crowds")
    options = parser.parse_args()
    methods = list(crowds.METHODS)
    headings = [*methods, *(f"{method}: calibration error" for method in methods)]

    real = {path.parent.name: crowds.read_set(path.parent) for path in sorted(options.folder.glob("*/truth.csv"))}
    if not real:
        parser.error(f"{options.folder} has no subfolder with a truth.csv")
    scores = score(real)
    print_table(["Set", *headings], {**dict(zip(real, scores, strict=True)), "Mean": scores.mean(axis=0)})

    thinned, rng = {}, np.random.default_rng(options.seed)
    for thin in (three_votes_an_image, half_the_volunteers, five_votes_a_volunteer, tallies_only):
        accuracies = score({name: (thin(votes, rng), truth) for name, (votes, truth) in real.items()})[:, 0]
        worst = (accuracies[:, 1:] - accuracies[:, :1]).min(axis=0)
        thinned[thin.__name__.replace("_", " ")] = np.concatenate([accuracies.mean(axis=0), worst])
    print_table(["Thinned to", *methods, *(f"{method}: worst against majority" for method in methods[1:])], thinned)

    simulated = {name: crowds.simulate(**shape, seed=options.seed) for name, shape in crowds.SIMULATED.items()}
    print_table(["Simulated crowd", *headings], dict(zip(simulated, score(simulated), strict=True)))


if __name__ == "__main__":
    main()
