"""McNemar's exact test of two classifiers on the same cases."""

import math

from draftproof.statistics.distributions import binomial_at_most


def mcnemar(a_only: int, b_only: int) -> float | None:
    """The two-sided p-value, given how often each alone was right. None if they never disagree."""
    disagreements, fewer = a_only + b_only, min(a_only, b_only)
    if not disagreements:
        return None
    if 2 * fewer + 1 >= disagreements:
        return 1.0
    # Whole numbers give the last digit too, while they are cheap.
    if disagreements <= 200:
        return sum(math.comb(disagreements, k) for k in range(fewer + 1)) / (1 << (disagreements - 1))
    return min(1.0, 2 * binomial_at_most(fewer, disagreements, 0.5))
