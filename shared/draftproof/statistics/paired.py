"""Two runs on the same cases. `changes` holds each case's B minus A, and `units` groups paraphrases."""

import math

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints, auc_of_counts
from draftproof.statistics.bootstrap import cells_of, resample
from draftproof.statistics.distributions import normal_cdf, t_quantile
from draftproof.statistics.intervals import count_units


def unit_sums(changes: Floats, units: Ints | None) -> Floats:
    """Rounded, so that changes that cancel give exactly 0 in whatever order they are added."""
    sums = changes if units is None else np.bincount(np.unique(units, return_inverse=True)[1], changes)
    return np.round(sums, 12)


def falls_and_rises(changes: Floats, units: Ints | None) -> tuple[int, int]:
    """How many units went down and how many went up: the counts for McNemar's test."""
    sums = unit_sums(changes, units)
    return int((sums < 0).sum()), int((sums > 0).sum())


def chance_of_rise(changes: Floats, units: Ints | None) -> float:
    """The one-sided p-value of the total, if each unit's change were as likely to have the other sign."""
    sums = unit_sums(changes, units)
    spread = math.sqrt(math.fsum(sums**2))
    return normal_cdf(-math.fsum(sums) / spread) if spread else 1.0


def mean_margin(changes: Floats, units: Ints | None, *, proportion: bool = False) -> float | None:
    """Half the width of a 95% interval for the mean change."""
    residuals, n = unit_sums(changes - math.fsum(changes) / len(changes), units), len(changes)
    variance = math.fsum(residuals**2) / n**2
    return _margin(variance + (_unseen_flips(len(residuals)) if proportion else 0), len(residuals))


def rate_margins(a: Bools, b: Bools, y: Bools, units: Ints | None) -> dict[str, float | None]:
    """The same for the changes in precision, recall and F1, by a paired bootstrap of the predictions."""
    cells, examples = cells_of(a, b, y)
    actual, independent = y[examples], count_units(units, len(y))
    margins = {}
    for name, by_flagged in (("precision", 1.0), ("recall", 0.0), ("f1", 0.5)):
        # Each of the three is the hits over a mix of the cases flagged and the cases that are true.
        parts = [
            (said & actual, by_flagged * said + (1 - by_flagged) * actual)
            for said in (a[examples], b[examples])
        ]

        def change(counts: Ints, parts: list[tuple[Bools, Floats]] = parts) -> Floats:
            with np.errstate(invalid="ignore"):
                before, after = (counts @ hits / (counts @ whole) for hits, whole in parts)
            return np.asarray(after - before)

        smaller = min(float(np.bincount(cells) @ whole) for _, whole in parts) * independent / len(y)
        variance = _variance(resample(change, cells, units)) + _unseen_flips(smaller)
        margins[name] = _margin(variance, independent)
    return margins


def auc_margin(a: Floats, b: Floats, y: Bools, units: Ints | None) -> float | None:
    cells, examples = cells_of(a, b, y)
    is_yes = y[examples]

    def auc(counts: Ints, p: Floats) -> Floats:
        order = np.argsort(p, kind="stable")
        starts, ranked, yes = np.unique(p[order], return_index=True)[1], counts[:, order], is_yes[order]
        return auc_of_counts(*(np.add.reduceat(ranked * side, starts, axis=1) for side in (yes, ~yes)))

    draws = resample(lambda counts: auc(counts, b[examples]) - auc(counts, a[examples]), cells, units)
    return _margin(_variance(draws), count_units(units, len(y)))


def _unseen_flips(n: float) -> float:
    """The variance of one more flip each way, after Bonett and Price: seeing none does not prove none."""
    return 2 / max(n, 1) ** 2


def _variance(draws: Floats) -> float:
    draws = draws[np.isfinite(draws)]
    return float(draws.var()) if len(draws) else 0.0


def _margin(variance: float, units: int) -> float | None:
    return t_quantile(0.975, units - 1) * math.sqrt(variance * units / (units - 1)) if units > 1 else None
