"""Reading and changing settings. Every change is kept in a history."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import ValidationError, ValidationInfo, field_validator

from draftproof.clock import Timestamp, new_id, timestamp
from draftproof.errors import ApiError
from draftproof.models import Model, Name, Omittable, Request, at_most_bytes
from draftproof.services import Call
from draftproof.settings import ai_decisions
from draftproof.settings.ai_decisions import AiDecisions
from draftproof.settings.redaction import redact, restore
from draftproof.storage.paging import Listing, PageQuery, take_page
from draftproof.storage.records import Address, Kind, Record, create, replace
from draftproof.storage.site_store import SiteStore, until_uncontested
from draftproof.storage.table import Span

Value = dict[str, Any]


class SettingRequest(Request):
    key: Name
    value: Annotated[Value, at_most_bytes(256 * 1024)]
    scope: Omittable[Name] = None

    @field_validator("value")
    @classmethod
    def _usable(cls, value: Value, info: ValidationInfo) -> Value:
        if info.data.get("key") == ai_decisions.KEY:
            ai_decisions.parse_value(value)
        return value


class StoredSetting(Record):
    id: str
    key: str
    value: Value | None
    """None once deleted: the row stays, so that its versions keep counting up."""
    scope: str
    version: int
    updated_at: Timestamp
    updated_by: str


class Setting(Model):
    id: str
    site_id: str
    key: str
    value: Value | None
    scope: str
    version: int
    updated_at: Timestamp
    updated_by: str


def setting_address(key: str) -> Address[StoredSetting]:
    return Address(Kind.SETTING, key, StoredSetting)


AI_DECISIONS = setting_address(ai_decisions.KEY)


def read_ai_decisions(store: SiteStore) -> AiDecisions:
    return effective(store.get(AI_DECISIONS))


def effective(row: StoredSetting | None) -> AiDecisions:
    """A missing or unusable value means that everything is off."""
    try:
        return ai_decisions.parse_value((row and row.value) or {})
    except ValidationError:
        return AiDecisions()


def get_setting(call: Call, key: str) -> Setting:
    row = call.store.get(setting_address(key))
    if not row or row.value is None:
        raise _unset()
    return _shown(call, row)


def list_settings(call: Call, scope: str | None, query: PageQuery) -> Listing[Setting]:
    rows = (stored.value for stored in call.store.scan(Kind.SETTING, StoredSetting, after=query.after))
    wanted = (row for row in rows if row.value is not None and scope in (None, row.scope))
    return take_page(((row.key, _shown(call, row)) for row in wanted), query)


def put_setting(call: Call, request: SettingRequest, *, if_version: int | None = None) -> Setting:
    """Replace the whole value. Version 0 is a setting that was never written."""
    return _change(call, request.key, lambda old: restore(request.value, old), request.scope, if_version)


def delete_setting(call: Call, key: str, *, if_version: int | None = None) -> None:
    def delete(old: Value | None) -> None:
        if old is None:
            raise _unset()

    _change(call, key, delete, None, if_version)


def turn_everything_off(call: Call) -> Setting:
    """The kill switch. It applies to whatever is stored, so a stale page cannot block it."""
    return _change(call, ai_decisions.KEY, lambda old: ai_decisions.switched_off(old or {}), None, None)


def history(
    store: SiteStore, key: str, *, after: str | None = None, descending: bool = False
) -> Iterator[StoredSetting]:
    span = Span.prefix(_history_prefix(key))
    changes = store.scan(Kind.SETTING_CHANGE, StoredSetting, span, after=after, descending=descending)
    return (stored.value for stored in changes)


def list_history(call: Call, key: str, query: PageQuery) -> Listing[Setting]:
    """Newest first."""
    changes = history(call.store, key, after=query.after, descending=True)
    return take_page(((_history_address(row).sort, _shown(call, row)) for row in changes), query)


def _change(
    call: Call,
    key: str,
    new_value: Callable[[Value | None], Value | None],
    scope: str | None,
    if_version: int | None,
) -> Setting:
    def attempt() -> StoredSetting:
        stored = call.store.load(setting_address(key))
        old = stored.value if stored else None
        version = old.version if old else 0
        if if_version not in (None, version):
            raise ApiError("PRECONDITION_FAILED", "The setting has changed since you read it. Read it again.")
        now = call.now()
        row = StoredSetting(
            id=old.id if old else new_id(now),
            key=key,
            value=new_value(old.value if old else None),
            scope=scope or (old.scope if old else "site"),
            version=version + 1,
            updated_at=timestamp(now),
            updated_by=call.caller.id,
        )
        head = replace(stored, row) if stored else create(setting_address(key), row)
        call.store.write(head, create(_history_address(row), row))
        return row

    return _shown(call, until_uncontested(attempt))


def _history_prefix(key: str) -> str:
    # A key can hold any separator, so one key could otherwise be the prefix of another.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32] + "#"


def _history_address(row: StoredSetting) -> Address[StoredSetting]:
    return Address(Kind.SETTING_CHANGE, f"{_history_prefix(row.key)}{row.version:010}", StoredSetting)


def _shown(call: Call, row: StoredSetting) -> Setting:
    return Setting(**{**dict(row), "value": redact(row.value)}, site_id=call.site.id)


def _unset() -> ApiError:
    return ApiError("NOT_FOUND", "That setting has no value on this site.")
