"""Paraphrases of one case are one piece of evidence, so they are drawn and held out together."""

from collections.abc import Hashable, Sequence

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints
from draftproof.statistics.bootstrap import cells_of, unit_signatures

Groups = Sequence[Hashable | None] | Ints | None
"""Each case's `pair`. A case with None, like every case when there are no groups, stands alone."""


def shuffled_units(p: Floats, y: Bools, groups: Groups) -> Ints:
    """Each case's unit, numbered from 0 in a random order that the order of the rows cannot change."""
    if not len(p):
        return np.zeros(0, np.int64)
    unit = np.arange(len(p)) if groups is None else _numbered(groups)
    # Units are sorted by what they hold. Those that tie hold the same, so their order does not matter.
    by_content = np.argsort(unit_signatures(cells_of(p, y)[0], unit, seed=2))
    numbers = np.empty_like(by_content)
    numbers[by_content] = np.random.default_rng(0).permutation(len(by_content))
    return numbers[unit]


def one_per_unit(p: Floats, y: Bools, groups: Groups) -> Ints:
    """The row of one case from each unit, drawn without regard to its answer: an independent sample."""
    if groups is None or not len(p):
        return np.arange(len(p))
    units = shuffled_units(p, y, groups)
    rows = np.lexsort((y, p, units))
    sizes = np.bincount(units)
    return rows[np.cumsum(sizes) - sizes + np.random.default_rng(1).integers(sizes)]


def _numbered(groups: Sequence[Hashable | None] | Ints) -> Ints:
    """From 0, without gaps."""
    if not (isinstance(groups, np.ndarray) and groups.dtype.kind in "iu"):
        first: dict[Hashable, int] = {}
        groups = np.array([i if name is None else first.setdefault(name, i) for i, name in enumerate(groups)])
    return np.unique(groups, return_inverse=True)[1]
