"""The storage port, shaped like DynamoDB. Every read is strongly consistent."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from draftproof.errors import ApiError, DraftproofError

Value = str | int
Item = dict[str, Value]

BODY = "body"
"""The one field that a read can ask for alone."""
EXPIRES = "expires"
"""Epoch seconds after which the table may drop the item. It does so late, so readers check too."""

MAX_ITEM_BYTES = 400 * 1024
MAX_SORT_BYTES = 1024
MAX_TRANSACTION = 100


class Key(NamedTuple):
    partition: str
    sort: str


class Check(NamedTuple):
    """A condition on one field. For `at_most`, an absent field counts as 0."""

    field: str
    test: Literal["absent", "equals", "at_most"]
    value: Value = 0


@dataclass(frozen=True)
class Put:
    key: Key
    item: Item | None
    """None deletes."""
    when: Sequence[Check] = ()


@dataclass(frozen=True)
class Update:
    """Changes several fields of one item at once, and makes the item if need be."""

    assign: Mapping[str, Value] = field(default_factory=dict)
    add: Mapping[str, int] = field(default_factory=dict)
    remove: Sequence[str] = ()
    when: Sequence[Check] = ()


@dataclass(frozen=True)
class Span:
    """The sort keys from `start` up to, but not including, `end`."""

    start: str = ""
    end: str = "\U0010ffff"

    @staticmethod
    def prefix(text: str) -> "Span":
        return Span(text, text + Span.end)


class Page(NamedTuple):
    rows: list[tuple[str, Item]]
    """Sort keys and their items."""
    cursor: str | None
    """The `after` of the next page. A page can be short, even empty, and still have one."""


class Bodies(NamedTuple):
    texts: list[str]
    cursor: str | None


class ConditionFailedError(DraftproofError):
    def __init__(self, current: Item | None) -> None:
        super().__init__("The record changed since it was read.")
        self.current = current
        """The item that failed its check, as it now stands."""


class ItemTooLargeError(ApiError):
    def __init__(self) -> None:
        super().__init__("PAYLOAD_TOO_LARGE", "The record is over the storage limit of 400 KB.")


class Table(Protocol):
    """Any call may raise UnavailableError, and a write that does may still have happened."""

    @property
    def readers(self) -> int:
        """How many ranges are worth reading side by side."""

    def get(self, keys: Sequence[Key]) -> dict[Key, Item]:
        """The items that exist among any number of keys."""

    def write(self, puts: Sequence[Put]) -> None:
        """All of them or none, on distinct keys."""

    def update(self, key: Key, update: Update) -> Item:
        """Returns the item as changed."""

    def range(
        self,
        partition: str,
        span: Span,
        *,
        after: str | None = None,
        limit: int | None = None,
        descending: bool = False,
    ) -> Page: ...

    def bodies(self, partition: str, span: Span, after: str | None) -> Bodies:
        """A range of the BODY field alone, for reading very many items."""


def pages(
    table: Table,
    partition: str,
    span: Span,
    *,
    after: str | None = None,
    limit: int | None = None,
    descending: bool = False,
) -> Iterator[list[tuple[str, Item]]]:
    """Each page's rows to the end of the span. A page is read only when it is asked for."""
    while True:
        rows, after = table.range(partition, span, after=after, limit=limit, descending=descending)
        yield rows
        if after is None:
            return


def pages_of_bodies(table: Table, partition: str, span: Span, after: str | None = None) -> Iterator[Bodies]:
    while True:
        page = table.bodies(partition, span, after)
        yield page
        if (after := page.cursor) is None:
            return
