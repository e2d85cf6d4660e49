"""Intervals for a proportion. Free of NumPy, so that request handlers can use them."""

import math

Z_95 = 1.959963984540054


def wilson(successes: float, n: float, z: float = Z_95) -> tuple[float, float]:
    """The Wilson score interval. With no observations it is all of 0..1."""
    if n <= 0:
        return 0.0, 1.0
    p = successes / n
    d = 1 + z * z / n
    centre = (p + z * z / (2 * n)) / d
    half_width = z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / d
    # At the ends the two terms cancel exactly in theory, but leave a residue in floats.
    low = 0.0 if successes == 0 else max(0.0, centre - half_width)
    high = 1.0 if successes == n else min(1.0, centre + half_width)
    return low, high
