"""How often a guaranteed threshold is found, and how often it breaks its promise.

python -m tests.benchmarks.threshold_promises [DATASETS]
"""

import sys

import numpy as np

from draftproof.statistics.guarantees import Promise, precision_threshold, recall_threshold
from draftproof.statistics.units import one_per_unit
from tests.support.scores import Binormal


def rates(model, n, datasets, *, metric="precision", target=0.9, copies=1):
    """The shares of simulated datasets with a threshold, and with one that is truly below `target`."""
    rng = np.random.default_rng(n)
    search = precision_threshold if metric == "precision" else recall_threshold
    groups = np.arange(n).repeat(copies) if copies > 1 else None
    found = broken = 0
    for _ in range(datasets):
        p, y = (column.repeat(copies) for column in model.draw(rng, n))
        rows = one_per_unit(p, y, groups)
        if (threshold := search(p[rows], y[rows], Promise(target))) is not None:
            found += 1
            broken += model.truth(threshold)[metric] < target
    return found / datasets, broken / datasets


if __name__ == "__main__":
    datasets = int(sys.argv[1]) if sys.argv[1:] else 4000
    print("metric     AUC   prevalence  decimals      n  found  broken")
    for metric in ("precision", "recall"):
        for model in (Binormal(), Binormal(0.8), Binormal(0.98), Binormal(0.92, 0.15), Binormal(decimals=6)):
            for n in (200, 500, 2000):
                found, broken = rates(model, n, datasets, metric=metric)
                print(
                    f"{metric:<10} {model.auc:<5} {model.prevalence:<11} {model.decimals:<8} "
                    f"{n:>6} {found:>6.1%} {broken:>7.1%}"
                )
