"""95% intervals for evaluation metrics.

`units` numbers each case's unit, so that paraphrases of one text do not pass for independent evidence.
None means that every case stands alone. Each function returns None where its metric is undefined.
"""

import math
from dataclasses import dataclass

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints, auc_of_counts
from draftproof.statistics.bootstrap import cells_of, resample, weighted_means
from draftproof.statistics.proportions import Z_95, wilson

FEW_UNITS = 30
HIGH_AUC = 0.95

Rows = Bools | Ints | slice


@dataclass(frozen=True, slots=True)
class Interval:
    low: float
    high: float
    approximate: bool = False
    """The method is known to cover less than 95% on data like this."""


def rows_where(wanted: Bools) -> Rows:
    """An index that copies nothing in the usual case, where every row is wanted."""
    return slice(None) if wanted.all() else wanted


def units_at(units: Ints | None, rows: Rows) -> Ints | None:
    return None if units is None else units[rows]


def count_units(units: Ints | None, cases: int) -> int:
    return cases if units is None else len(np.unique(units, return_counts=True)[1])


def mean(values: Floats) -> float | None:
    """Summed in sorted order, so that row order cannot change the last digit."""
    return float(np.sort(values).mean()) if len(values) else None


def effective_cases(successes: Bools, units: Ints | None) -> float:
    """How many independent cases would pin a proportion down as well as these do."""
    n, k = len(successes), int(successes.sum())
    if units is None or not n:
        return n
    unit = np.unique(units, return_inverse=True)[1]
    sizes, hits = np.bincount(unit), np.bincount(unit[successes], minlength=unit.max() + 1)
    if_identical = n * n / int((sizes**2).sum())
    spread = (
        int((hits**2).sum()) * n * n - 2 * int((hits * sizes).sum()) * k * n + int((sizes**2).sum()) * k * k
    )
    if not spread:
        return if_identical
    variance = spread / n**4 * len(sizes) / (len(sizes) - 1)
    return min(float(n), max(if_identical, k * (n - k) / n**2 / variance))


def proportion_interval(successes: Bools, units: Ints | None = None) -> Interval | None:
    """Wilson's interval, on the effective number of cases."""
    if not len(successes):
        return None
    n = effective_cases(successes, units)
    return Interval(*wilson(float(successes.mean()) * n, n))


def f1_interval(predicted: Bools, actual: Bools, units: Ints | None = None) -> Interval | None:
    """F1 is 2J / (1 + J), where J is a proportion: the hits among the cases either flagged or true."""
    either = predicted | actual
    j = proportion_interval((predicted & actual)[either], units_at(units, either))
    return j and Interval(2 * j.low / (1 + j.low), 2 * j.high / (1 + j.high))


def brier_interval(errors: Floats, units: Ints | None = None, *, highest: float = 1) -> Interval | None:
    """For the mean of squared errors that lie in 0..highest: a bootstrap on the logit scale."""
    if (estimate := mean(errors)) is None:
        return None
    cells, examples = cells_of(errors)
    draws = resample(lambda counts: weighted_means(counts, errors[examples]), cells, units)
    independent = count_units(units, len(errors))
    low, high = _logit_interval(estimate / highest, draws / highest, independent)
    return Interval(low * highest, high * highest, approximate=independent < FEW_UNITS)


def auc_interval(p: Floats, y: Bools, units: Ints | None = None) -> Interval | None:
    """A bootstrap on the logit scale."""
    if y.all() or not y.any():
        return None
    cells, examples = cells_of(p, y)
    is_yes = y[examples]
    starts = np.unique(p[examples], return_index=True)[1]

    def auc(counts: Ints) -> Floats:
        yes, no = counts * is_yes, counts * ~is_yes
        if len(starts) < len(examples):
            yes, no = np.add.reduceat(yes, starts, axis=-1), np.add.reduceat(no, starts, axis=-1)
        return auc_of_counts(yes, no)

    estimate = float(auc(np.bincount(cells)))
    smaller_class = min(count_units(units_at(units, rows), int(rows.sum())) for rows in (y, ~y))
    low, high = _logit_interval(estimate, resample(auc, cells, units), smaller_class)
    return Interval(low, high, approximate=estimate > HIGH_AUC or smaller_class < FEW_UNITS)


def mae_interval(errors: Floats, units: Ints | None = None, *, highest: float) -> Interval | None:
    """For the mean of absolute errors that lie in 0..highest. They are skewed as squared ones are."""
    return brier_interval(errors, units, highest=highest)


def pearson(x: Floats, y: Floats) -> float | None:
    """None if either side is constant."""
    if len(x) < 2 or np.ptp(x) <= 1e-12 * np.abs(x).max() or np.ptp(y) <= 1e-12 * np.abs(y).max():
        return None
    cells, examples = cells_of(x, y)
    return float(_correlations(np.bincount(cells)[None, :], x[examples], y[examples])[0])


def pearson_interval(x: Floats, y: Floats, units: Ints | None = None) -> Interval | None:
    """A bootstrap on the logit scale of (r + 1) / 2, which is Fisher's transformation."""
    if (estimate := pearson(x, y)) is None:
        return None
    cells, examples = cells_of(x, y)
    draws = resample(lambda counts: _correlations(counts, x[examples], y[examples]), cells, units)
    independent = count_units(units, len(x))
    low, high = _logit_interval((estimate + 1) / 2, (draws + 1) / 2, independent)
    return Interval(2 * low - 1, 2 * high - 1, approximate=independent < FEW_UNITS)


def _correlations(counts: Ints, x: Floats, y: Floats) -> Floats:
    x, y = x - x.mean(), y - y.mean()
    moments = np.einsum("rc,mc->mr", counts.astype(np.float64), np.stack([x, y, x * x, y * y, x * y]))
    mx, my, xx, yy, xy = moments / counts.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.clip((xy - mx * my) / np.sqrt((xx - mx * mx) * (yy - my * my)), -1, 1))


def _logit_interval(estimate: float, draws: Floats, units: int) -> tuple[float, float]:
    draws = draws[np.isfinite(draws)]
    error = float(draws.std()) if len(draws) else 0.0
    if error < 1e-12 or not 0 < estimate < 1:
        # Resampling shows nothing when all cases agree. No mean of values in 0..1 varies more than
        # a proportion does, nor an AUC more than a proportion of its smaller class.
        return wilson(min(1.0, estimate) * units, units)
    centre = math.log(estimate / (1 - estimate))
    reach = Z_95 * math.sqrt(units / max(1, units - 1)) * error / (estimate * (1 - estimate))
    return (1 + math.tanh((centre - reach) / 2)) / 2, (1 + math.tanh((centre + reach) / 2)) / 2
