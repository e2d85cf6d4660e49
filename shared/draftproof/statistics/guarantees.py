"""Thresholds with a finite-sample promise, from independent cases.

Precision uses fixed-sequence exact binomial tests, as in Learn then Test (Angelopoulos et al., 2021).
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints, tally
from draftproof.statistics.distributions import binomial_at_most

_MAX_GROWTH = 1000


@dataclass(frozen=True)
class Promise:
    """A rate of at least `target`, wrongly promised for at most 1 - `confidence` of datasets."""

    target: float
    confidence: float = 0.95

    def holds(self, errors: int, n: int) -> bool:
        return n > 0 and binomial_at_most(errors, n, 1 - self.target) <= 1 - self.confidence


@cache
def cases_to_keep(promise: Promise, errors: int) -> int:
    """The fewest cases among which this many errors still keep the promise: 29 for none at 0.9."""
    enough = errors + 1
    while not promise.holds(errors, enough):
        enough *= 2
    return bisect_left(range(enough), True, lo=enough // 2, key=lambda n: promise.holds(errors, n))


def precision_threshold(p: Floats, y: Bools, promise: Promise) -> float | None:
    """The lowest threshold reached by testing from the top down until a test fails."""
    thresholds, flagged, errors = from_the_top(p, y)
    allowed, found = _first_allowance(promise, float(p.sum())), None
    if len(p) < cases_to_keep(promise, 0):
        return None
    while True:
        # Between two of these sizes a test allows no more errors, so it could only end the sequence early.
        step = min(int(np.searchsorted(flagged, cases_to_keep(promise, allowed))), len(flagged) - 1)
        if not promise.holds(int(errors[step]), int(flagged[step])):
            return found
        found = float(thresholds[step])
        if step == len(flagged) - 1:
            return found
        while cases_to_keep(promise, allowed) <= flagged[step]:
            allowed = _next_allowance(allowed)


def recall_threshold(p: Floats, y: Bools, promise: Promise) -> float | None:
    """The highest threshold whose misses pass the exact test: a one-sided tolerance limit."""
    positives = np.sort(p[y])
    too_many = bisect_left(range(len(positives)), True, key=lambda k: not promise.holds(k, len(positives)))
    return float(positives[too_many - 1]) if too_many else None


def growth_for_precision(p: Floats, y: Bools, promise: Promise) -> float | None:
    """How many times as many cases like these would pass the first test; None if no likely number would."""
    _, flagged, errors = from_the_top(p, y)
    growth = 1.0
    while y.any() and (growth := growth * 1.05) < _MAX_GROWTH:
        size = cases_to_keep(promise, _first_allowance(promise, growth * float(p.sum())))
        step = int(np.searchsorted(flagged, size / growth))
        # A handful of cases at the very top says little about the many that would take their place.
        if flagged[min(step, len(flagged) - 1)] < min(5, y.sum()):
            return None
        if step < len(flagged) and promise.holds(
            math.ceil(growth * errors[step]), math.floor(growth * flagged[step])
        ):
            return growth
    return None


def _first_allowance(promise: Promise, expected_positives: float) -> int:
    """How many errors the first test allows. It is fixed without a look at the labels.

    With more data the first test takes more cases, so that one wrong label at the top cannot end the
    sequence, but a smaller share of them, so that a promise kept only at the very top is still found.
    """
    allowed, size = 0, 1.6 * expected_positives ** (2 / 3)
    while cases_to_keep(promise, _next_allowance(allowed)) <= size:
        allowed = _next_allowance(allowed)
    return allowed


def _next_allowance(allowed: int) -> int:
    return allowed + 1 + allowed // 20


def from_the_top(p: Floats, y: Bools) -> tuple[Floats, Ints, Ints]:
    """Each distinct p, falling, with the cases and the negatives at or above it."""
    counts = tally(p, y)
    return counts.p[::-1], (counts.tp + counts.fp)[-2::-1], counts.fp[-2::-1]
