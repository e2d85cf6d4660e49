"""Lists that are filtered first and then cut into pages."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from pydantic import Field

from draftproof.errors import ApiError
from draftproof.models import Model

M = TypeVar("M", bound=Model)

# Lambda replies stop at 6 MB, and the runtime's escaping can double a JSON body.
MAX_PAGE_BYTES = 2_000_000


class PageQuery(Model):
    cursor: Annotated[str, Field(max_length=1024)] = ""
    limit: Annotated[int, Field(ge=1, le=500)] = 500

    @property
    def after(self) -> str | None:
        """The sort key of the last row of the page before."""
        try:
            return urlsafe_b64decode(self.cursor).decode() or None
        except ValueError:
            raise ApiError("VALIDATION", "cursor: must be the meta.nextCursor of an earlier page") from None


@dataclass(frozen=True)
class Listing(Generic[M]):
    items: list[M]
    next_cursor: str | None = None


def take_page(rows: Iterable[tuple[str, M]], query: PageQuery) -> Listing[M]:
    """The first page of rows, each given with its sort key."""
    items: list[M] = []
    used, last = 0, ""
    for sort, row in rows:
        used += len(json.dumps(row.model_dump()))
        if items and (len(items) == query.limit or used > MAX_PAGE_BYTES):
            return Listing(items, urlsafe_b64encode(last.encode()).decode())
        items.append(row)
        last = sort
    return Listing(items)
