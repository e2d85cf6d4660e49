"""Time as the API writes it, and ids that carry it."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from uuid import UUID

Clock = Callable[[], datetime]

Timestamp = str
"""UTC to the millisecond, as `2027-03-01T09:30:00.000Z`. Text order is time order."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


def utc_now() -> datetime:
    return datetime.now(UTC)


def timestamp(moment: datetime) -> Timestamp:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").removesuffix("+00:00") + "Z"


def epoch_ms(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def new_id(moment: datetime) -> str:
    """A UUIDv7, so that ids sort by time and an id alone tells where its record is."""
    random_bits = secrets.randbits(12) << 64 | secrets.randbits(62)
    return str(UUID(int=epoch_ms(moment) << 80 | 0x7 << 76 | 0b10 << 62 | random_bits))


def id_floor(moment: datetime) -> str:
    """Text that sorts before the ids made at `moment` and after all earlier ones."""
    digits = f"{max(0, epoch_ms(moment)):012x}"
    return f"{digits[:8]}-{digits[8:]}"


def id_time(identifier: str) -> datetime | None:
    """When `new_id` made this id; None for text that it cannot have made."""
    try:
        return _EPOCH + (UUID(identifier).int >> 80) * _MILLISECOND
    except (ValueError, OverflowError):
        return None
