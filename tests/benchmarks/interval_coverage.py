"""How often each 95% interval holds the true value, on simulated datasets of 200 cases.

python -m tests.benchmarks.interval_coverage [DATASETS]
"""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from draftproof.statistics import intervals
from draftproof.statistics.binary import tally


@dataclass(frozen=True)
class Nouls:
    auc: float
    prevalence: float
    group: int = 1
    """Paraphrases share a label, and `likeness` of their variance."""
    likeness: float = 0.8
    sharpness: float = 1.0

    def draw(self, rng, n):
        units = np.arange(n) // self.group
        y = (rng.random(n) < self.prevalence)[units]
        noise = self.likeness**0.5 * rng.normal(size=n)[units] + (1 - self.likeness) ** 0.5 * rng.normal(
            size=n
        )
        gap = 2**0.5 * stats.norm.ppf(self.auc)
        logit = gap * (gap * (y - 0.5) + noise) + special.logit(self.prevalence)
        return (
            special.expit(self.sharpness * logit).round(2).clip(0.01, 0.99),
            y,
            units if self.group > 1 else None,
        )

    def truth(self, p, y, _):
        counts = tally(p, y)
        at_half = counts.confusion(0.5)
        rates = {name: getattr(at_half, name) for name in ("accuracy", "precision", "recall", "f1")}
        return rates | {"brier": counts.brier(), "auc": counts.auc()}

    def intervals(self, p, y, units):
        said = p >= 0.5
        return {
            "accuracy": intervals.proportion_interval(said == y, units),
            "precision": intervals.proportion_interval(y[said], intervals.units_at(units, said)),
            "recall": intervals.proportion_interval(said[y], intervals.units_at(units, y)),
            "f1": intervals.f1_interval(said, y, units),
            "brier": intervals.brier_interval((p - y) ** 2, units),
            "auc": intervals.auc_interval(p, y, units),
        }


@dataclass(frozen=True)
class Levels:
    """Five levels, answered both as a score and as a choice."""

    noise: float
    group: int = 1

    def draw(self, rng, n):
        units = np.arange(n) // self.group
        level = rng.integers(5, size=n)[units]
        seen = level + self.noise * (0.9 * rng.normal(size=n)[units] + 0.44 * rng.normal(size=n))
        p = special.softmax(-((seen[:, None] - np.arange(5)) ** 2) / (2 * self.noise**2), axis=1).round(2)
        errors = ((p - np.eye(5)[level]) ** 2).sum(axis=1)
        return (p * np.arange(5)).sum(axis=1).round(2), level * 1.0, errors, units if self.group > 1 else None

    def truth(self, score, level, errors, _):
        return {
            "mae": np.abs(score - level).mean(),
            "pearson": np.corrcoef(score, level)[0, 1],
            "choice brier": errors.mean(),
        }

    def intervals(self, score, level, errors, units):
        return {
            "mae": intervals.mae_interval(np.abs(score - level), units, highest=4),
            "pearson": intervals.pearson_interval(score, level, units),
            "choice brier": intervals.brier_interval(errors, units, highest=2),
        }


SCENARIOS = (
    Nouls(0.75, 0.5),
    Nouls(0.92, 0.5),
    Nouls(0.92, 0.2),
    Nouls(0.92, 0.1),
    Nouls(0.92, 0.5, sharpness=2),
    Nouls(0.98, 0.5),
    Nouls(0.92, 0.5, group=2),
    Nouls(0.85, 0.3, group=2, likeness=0.3),
    Nouls(0.85, 0.5, group=4, likeness=0.95),
    Levels(0.3),
    Levels(0.8),
    Levels(0.6, group=2),
    Levels(0.6, group=4),
)


def coverage(scenario, datasets, n=200, population=1_000_000):
    """For each metric, the share of all datasets covered, flagged approximate or not."""
    rng = np.random.default_rng(0)
    truth = scenario.truth(*scenario.draw(rng, population))
    held, given = Counter(), Counter()
    for _ in range(datasets):
        for name, interval in scenario.intervals(*scenario.draw(rng, n)).items():
            if interval:
                given[name] += 1
                held[name] += bool(interval.low <= truth[name] <= interval.high)
    return {name: held[name] / given[name] for name in given}


if __name__ == "__main__":
    shares = []
    for each in SCENARIOS:
        found = coverage(each, int(sys.argv[1]) if sys.argv[1:] else 2000)
        shares += found.values()
        print(each, "  ".join(f"{name} {share:.1%}" for name, share in found.items()), flush=True)
    print(f"mean {np.mean(shares):.1%}, lowest {min(shares):.1%}, highest {max(shares):.1%}")
