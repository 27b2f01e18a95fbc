"""How far volunteers agree, from distinct tallies and the number of images that have each.

`counts` is (tallies, 1 + classes) with the abstentions first, and `images` is (tallies,).
"""

import numpy as np


def krippendorff_alpha(counts: np.ndarray, images: np.ndarray) -> float | None:
    """Nominal alpha: 1 is full agreement, 0 is what chance gives. Abstentions are left out.

    It is None where it is undefined: no image has two votes, or all such votes are for one class.
    """
    votes = counts[:, 1:].astype(float)
    total = votes.sum(axis=1)
    paired = total >= 2
    votes, total, weights = votes[paired], total[paired], images[paired]
    per_class = weights @ votes
    unlike_pairs = per_class.sum() ** 2 - (per_class**2).sum()
    if not unlike_pairs:
        return None
    observed = weights @ ((total**2 - (votes**2).sum(axis=1)) / (total - 1))
    return float(1 - observed * (per_class.sum() - 1) / unlike_pairs)
