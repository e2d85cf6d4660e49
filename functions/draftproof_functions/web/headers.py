"""The request headers that routes read."""

from typing import Annotated

from pydantic import Field

from draftproof.models import IdempotencyKey, Model, Omittable


class Idempotent(Model):
    key: Omittable[IdempotencyKey] = Field(None, alias="idempotency-key")


class Conditional(Model):
    if_match: Omittable[Annotated[str, Field(pattern=r'^(\*|(W/)?"?[0-9]{1,10}"?)$')]] = Field(
        None, alias="if-match"
    )

    @property
    def version(self) -> int | None:
        """The version in the ETag that the client last read. A proxy may have made the tag weak."""
        return None if self.if_match in (None, "*") else int(str(self.if_match).strip('W/"'))
