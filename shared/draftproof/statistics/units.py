"""Paraphrases of one case are one piece of evidence, so they are drawn and held out together."""

from collections.abc import Hashable, Sequence

import numpy as np

from draftproof.statistics.binary import Bools, Floats, Ints

Groups = Sequence[Hashable | None] | Ints | None
"""Each case's `pair`. A case with None, like every case when there are no groups, stands alone."""


def shuffled_units(p: Floats, y: Bools, groups: Groups) -> Ints:
    """Each case's unit, numbered from 0 in a random order that the order of the rows cannot change."""
    members: dict[Hashable, list[int]] = {}
    for row in np.lexsort((y, p)).tolist():
        group = None if groups is None else groups[row]
        members.setdefault((None, row) if group is None else group, []).append(row)
    values = list(zip(p.tolist(), y.tolist(), strict=True))
    ordered = sorted(members.values(), key=lambda rows: [values[row] for row in rows])
    units = np.empty(len(p), dtype=np.int64)
    if ordered:
        numbers = np.random.default_rng(0).permutation(len(ordered))
        units[np.concatenate(ordered)] = np.repeat(numbers, [len(rows) for rows in ordered])
    return units


def one_per_unit(p: Floats, y: Bools, groups: Groups) -> Ints:
    """The row of one case from each unit, drawn without regard to its answer: an independent sample."""
    if groups is None:
        return np.arange(len(p))
    units = shuffled_units(p, y, groups)
    rows = np.lexsort((y, p, units))
    sizes = np.bincount(units)
    return rows[np.cumsum(sizes) - sizes + np.random.default_rng(1).integers(sizes)]
