"""Whether probabilities match how often things happen."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints, Tally, ratio


@dataclass(frozen=True, slots=True)
class Bin:
    low: float
    high: float
    count: int
    mean_p: float
    mean_y: float
    """Both means are 0 in an empty bin."""


@dataclass(frozen=True, slots=True)
class ChanceEce:
    """The ECE that a perfectly calibrated model shows on as many cases, from sampling noise alone."""

    mean: float
    high: float
    """Exceeded one time in twenty."""


def reliability(counts: Tally, bins: int = 10, *, right_closed: bool = False) -> list[Bin]:
    """Equal bins that hold low <= p < high, or low < p <= high. The outer bins include 0 and 1."""
    inner = np.searchsorted(counts.p, _inner_edges(bins), side="right" if right_closed else "left")
    result = []
    for index, (start, stop) in enumerate(pairwise([0, *inner.tolist(), len(counts.p)])):
        yes = int(counts.tp[start] - counts.tp[stop])
        count = yes + int(counts.fp[start] - counts.fp[stop])
        total_p = float((counts.p[start:stop] * (counts.yes[start:stop] + counts.no[start:stop])).sum())
        result.append(
            Bin(index / bins, (index + 1) / bins, count, total_p / (count or 1), yes / (count or 1))
        )
    return result


def calibration_error(bins: list[Bin]) -> float | None:
    """ECE: the mean distance between probability and frequency, each bin weighted by its cases."""
    return ratio(sum(b.count * abs(b.mean_p - b.mean_y) for b in bins), sum(b.count for b in bins))


def chance_ece(p: Floats, y: Bools, units: Ints | None = None, *, draws: int = 1000) -> ChanceEce | None:
    """Redraw the outcomes from the probabilities themselves, over ten bins."""
    if not len(p):
        return None
    values, repeats = np.unique(p, return_counts=True)
    # Cases in the same hundredth are drawn together, so the cost does not grow with the dataset.
    hundredth = np.searchsorted(_inner_edges(100), values, side="right")
    cases = np.bincount(hundredth, repeats, 100).astype(np.int64)
    expected = np.bincount(hundredth, values * repeats, 100)
    chances = np.minimum(1, expected / np.maximum(cases, 1))
    drawn = np.random.default_rng(0).binomial(cases[:, None], chances[:, None], (100, draws))
    errors = np.abs((drawn - expected[:, None]).reshape(10, 10, draws).sum(axis=1)).sum(axis=0) / len(p)
    if units is not None:
        # Paraphrases that share a bin and an outcome are one draw counted several times.
        alike = (units * 10 + np.searchsorted(_inner_edges(10), p, side="right")) * 2 + y
        errors *= math.sqrt((np.unique(alike, return_counts=True)[1] ** 2).sum() / len(p))
    return ChanceEce(float(errors.mean()), float(np.sort(errors)[int(0.95 * draws)]))


def _inner_edges(bins: int) -> Floats:
    if bins < 1:
        raise ValueError("There must be at least one bin.")
    return np.arange(1, bins) / bins
