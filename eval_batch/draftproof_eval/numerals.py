"""Numbers as text reports print them."""

from decimal import ROUND_HALF_UP, Decimal

NONE = "—"


def fixed(value: float | None, places: int, none: str = NONE) -> str:
    """Rounds the exact double, with an exact half going away from zero."""
    if value is None:
        return none
    return f"{Decimal(value + 0.0).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP):f}"


def percent(value: float | None) -> str:
    return NONE if value is None else fixed(100 * value, 1) + "%"


def threshold_text(value: float, places: int = 2) -> str:
    """With every digit it has, since a rounded threshold can fall on the other side of a case."""
    return text if float(text := fixed(value, places)) == value else f"{Decimal(repr(value)):f}"
