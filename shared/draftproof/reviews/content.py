"""The seam to the CMS: saved items, as one caller may see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from draftproof.access.callers import Caller
from draftproof.errors import ApiError


@dataclass(frozen=True)
class Draft:
    """The content under review. It is never stored or logged."""

    values: dict[str, Any]
    omitted_fields: Sequence[str] = ()
    """Asked for, but masked from the caller or not in the schema."""
    revision_id: str | None = None
    revisions_hidden: bool = False
    """The caller may not read the item's history, so its newest revision is unknown."""
    unmasked: bool = False
    """Any omitted field is only missing from the schema: the caller's permissions hide none."""

    def __repr__(self) -> str:
        return f"Draft(fields={list(self.values)})"


class Content(Protocol):
    """Each method acts with the caller's own permissions, and raises the API's refusals."""

    def check_snapshot(
        self, site: str, caller: Caller, collection: str, item_id: str | None, fields: Sequence[str]
    ) -> None:
        """The collection exists, and the caller may read and write these fields."""

    def check_item(self, site: str, caller: Caller, collection: str, item_id: str) -> None:
        """The caller may read this item."""

    def read_item(
        self, site: str, caller: Caller, collection: str, item_id: str, fields: Sequence[str]
    ) -> Draft: ...


@dataclass(frozen=True)
class NoCms:
    """Without a CMS there are only snapshots, and each run is its owner's alone."""

    def check_snapshot(
        self, site: str, caller: Caller, collection: str, item_id: str | None, fields: Sequence[str]
    ) -> None:
        """There is no schema to hold a snapshot against."""

    def check_item(self, site: str, caller: Caller, collection: str, item_id: str) -> None:
        """There are no row rules to apply."""

    def read_item(
        self, site: str, caller: Caller, collection: str, item_id: str, fields: Sequence[str]
    ) -> Draft:
        message = (
            "There is no CMS to read a saved item from with this credential. Send its fields as `snapshot`."
        )
        raise ApiError("REVIEW_SNAPSHOT_REQUIRED", message, path=["snapshot"])
