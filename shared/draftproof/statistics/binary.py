"""Metrics of yes/no predictions.

Everything is computed from a tally of the distinct probabilities, so row order cannot change a result
and ties are handled once.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Objective = Literal["f1", "youden"]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True, slots=True)
class Confusion:
    tp: int
    fp: int
    tn: int
    fn: int

    @property
    def n(self) -> int:
        return self.tp + self.fp + self.tn + self.fn

    @property
    def accuracy(self) -> float | None:
        return ratio(self.tp + self.tn, self.n)

    @property
    def precision(self) -> float | None:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float | None:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float | None:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def youden(self) -> float:
        """Recall less the false-positive rate. A class with no cases contributes 0."""
        return (self.recall or 0.0) - (ratio(self.fp, self.fp + self.tn) or 0.0)

    def rank(self, objective: Objective = "f1") -> tuple[Fraction, ...]:
        """Higher is better. Exact, because rounding would otherwise decide ties."""
        youden = Fraction(self.tp, self.tp + self.fn or 1) - Fraction(self.fp, self.fp + self.tn or 1)
        flagged_or_true = 2 * self.tp + self.fp + self.fn
        f1 = Fraction(2 * self.tp, flagged_or_true) if flagged_or_true else Fraction(-1)
        return (f1, youden) if objective == "f1" else (youden,)


@dataclass(frozen=True, slots=True)
class ThresholdRange:
    """Every threshold above `low` and up to `high` makes the same predictions on the cases seen."""

    low: float
    high: float
    confusion: Confusion

    @property
    def middle(self) -> float:
        # Rounding drops float residue, unless the range is so narrow that it would leave it.
        middle = round((self.low + self.high) / 2, 12)
        return middle if self.low < middle <= self.high else self.high


@dataclass(frozen=True)
class Tally:
    """How many yes and no cases were given each distinct probability."""

    p: Floats
    """Ascending."""
    yes: Ints
    no: Ints

    @cached_property
    def tp(self) -> Ints:
        """True positives with the threshold at each `p`, and then above them all."""
        return _at_or_above(self.yes)

    @cached_property
    def fp(self) -> Ints:
        return _at_or_above(self.no)

    @property
    def positives(self) -> int:
        return int(self.tp[0])

    @property
    def negatives(self) -> int:
        return int(self.fp[0])

    @property
    def n(self) -> int:
        return self.positives + self.negatives

    def confusion(self, threshold: float) -> Confusion:
        """The prediction is yes when p >= threshold."""
        return self._confusion_at(int(np.searchsorted(self.p, threshold)))

    def brier(self) -> float | None:
        return ratio(float((self.yes * (1 - self.p) ** 2).sum() + (self.no * self.p**2).sum()), self.n)

    def auc(self) -> float | None:
        return float(auc_of_counts(self.yes, self.no)) if self.positives and self.negatives else None

    def average_precision(self) -> float | None:
        """One step for each distinct probability."""
        tp, fp = self.tp[:-1], self.fp[:-1]
        return ratio(float((self.yes * (tp / (tp + fp))).sum()), self.positives)

    def best_range(self, objective: Objective = "f1") -> ThresholdRange | None:
        """The best thresholds: by F1 and then Youden's J, or by J alone; the lowest of equals.

        None with one class, where no threshold says anything about the other.
        """
        if not (self.positives and self.negatives):
            return None
        tp, fp = self.tp[:-1], self.fp[:-1]
        if objective == "f1":
            rough = tp / (tp + fp + self.positives)
            finalists = np.flatnonzero(rough == rough.max()).tolist()
        else:
            finalists = [int(np.argmax(tp * self.negatives - fp * self.positives))]
        best = max(finalists, key=lambda index: self._confusion_at(index).rank(objective))
        return self.range_around(float(self.p[best]))

    def range_around(self, threshold: float) -> ThresholdRange:
        index = int(np.searchsorted(self.p, threshold))
        low = float(self.p[index - 1]) if index else 0.0
        high = float(self.p[index]) if index < len(self.p) else 1.0
        return ThresholdRange(low, high, self._confusion_at(index))

    def _confusion_at(self, index: int) -> Confusion:
        tp, fp = int(self.tp[index]), int(self.fp[index])
        return Confusion(tp=tp, fp=fp, tn=self.negatives - fp, fn=self.positives - tp)


def tally(p: ArrayLike, y: ArrayLike) -> Tally:
    """Count probabilities `p` against 0/1 outcomes `y`."""
    probabilities, outcomes = np.ascontiguousarray(p, dtype=np.float64), np.asarray(y)
    if probabilities.shape != outcomes.shape or probabilities.ndim != 1:
        raise ValueError("There must be one outcome for each probability.")
    if not probabilities.size:
        return Tally(probabilities, np.zeros(0, np.int64), np.zeros(0, np.int64))
    if not (probabilities.min() >= 0 and probabilities.max() <= 1):
        raise ValueError("Probabilities must be between 0 and 1.")
    is_yes = outcomes == 1
    if not (is_yes | (outcomes == 0)).all():
        raise ValueError("Outcomes must be 0 or 1.")

    # A non-negative double sorts as its bits do. With the outcome in place of the unused sign bit,
    # one plain sort does the work of an argsort and two gathers.
    keys = probabilities.view(np.uint64) << np.uint64(1)
    keys |= is_yes
    keys.sort()
    yes_so_far = np.cumsum((keys & np.uint64(1)).view(np.int64))
    keys >>= np.uint64(1)
    last = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
    yes = np.diff(yes_so_far[last], prepend=0)
    return Tally(keys[last].view(np.float64), yes, np.diff(last, prepend=-1) - yes)


def auc_of_counts(yes: Ints, no: Ints) -> Floats:
    """AUC along the last axis, which runs over ascending probabilities. NaN where a class is absent."""
    twice_wins = (yes * (2 * np.cumsum(no, axis=-1) - no)).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray(twice_wins / (2 * yes.sum(axis=-1) * no.sum(axis=-1)))


def _at_or_above(counts: Ints) -> Ints:
    totals = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts[::-1], out=totals[-2::-1])
    return totals
