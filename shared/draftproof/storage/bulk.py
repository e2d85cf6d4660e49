"""Reading very many records: only their bodies, only the fields asked for, and side by side."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, TypeVar

import msgspec

from draftproof.clock import id_floor, id_time
from draftproof.storage.records import Address, Kind, Record, check_format
from draftproof.storage.site_store import SiteStore
from draftproof.storage.table import BODY, Bodies, Span, Table, pages_of_bodies


class Facts(msgspec.Struct, rename="camel", gc=False):
    """The fields of a record's body that a calculation needs. The rest are skipped undecoded."""


F = TypeVar("F", bound=Facts)


def months(start: datetime, end: datetime) -> list[str]:
    """The monthly partitions that can hold records made from `start` to `end`, both in UTC."""
    first, last = (moment.year * 12 + moment.month - 1 for moment in (start, end))
    return [f"{index // 12:04}-{index % 12 + 1:02}" for index in range(first, last + 1)]


def facts_between(
    store: SiteStore, kind: Kind, shape: type[F], start: datetime, end: datetime
) -> Iterator[list[F]]:
    """Batches of a monthly kind's records whose ids were made in [start, end), in id order."""
    span = Span(id_floor(start), id_floor(end))
    for month in months(start, end):
        for page in _pages_side_by_side(store.table, store.partition(kind, month), span, end):
            if page.texts:
                yield _decode(shape, page.texts)


def facts_at(store: SiteStore, addresses: Iterable[Address[Record]], shape: type[F]) -> list[F]:
    """Those that exist, in no set order."""
    found = store.table.get([store.key(each) for each in addresses])
    return _decode(shape, [str(item[BODY]) for item in found.values()])


def _pages_side_by_side(table: Table, partition: str, span: Span, end: datetime) -> Iterator[Bodies]:
    """A quiet month takes one request. The rest of a busy one is read a day to a thread."""
    pages = pages_of_bodies(table, partition, span)
    first = next(pages)
    yield first
    reached = id_time(first.cursor[:36]) if first.cursor else None
    if reached is None or table.readers == 1:
        yield from pages
        return

    days = (reached + timedelta(days=count) for count in range(1, 31))
    edges = [
        span.start,
        *(id_floor(day) for day in days if day < end and day.month == reached.month),
        span.end,
    ]
    with ThreadPoolExecutor(table.readers) as pool:
        # Only a few days are held at once, so memory does not grow with the window.
        ahead: deque[Future[list[Bodies]]] = deque()
        for low, high in pairwise(edges):
            ahead.append(pool.submit(list, pages_of_bodies(table, partition, Span(low, high), first.cursor)))
            if len(ahead) >= table.readers:
                yield from ahead.popleft().result()
        for day in ahead:
            yield from day.result()


def _decode(shape: type[F], texts: list[str]) -> list[F]:
    text = f"[{','.join(texts)}]"
    bodies: list[tuple[int, Any]]
    try:
        bodies = msgspec.json.decode(text, type=list[tuple[int, shape]])  # type: ignore[valid-type]
    except msgspec.ValidationError:
        check_format(max(version for version, _ in msgspec.json.decode(text)))
        raise
    check_format(max((version for version, _ in bodies), default=0))
    return [facts for _, facts in bodies]
