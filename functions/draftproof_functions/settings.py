"""Settings, their history, and the kill switch."""

from draftproof.access.callers import Need
from draftproof.models import Name, Omittable
from draftproof.services import Call
from draftproof.settings import rows
from draftproof.settings.rows import Setting, SettingRequest
from draftproof.storage.paging import Listing, PageQuery
from draftproof_functions.web.api import Api
from draftproof_functions.web.headers import Conditional
from draftproof_functions.web.route import Reply

api = Api("settings")
handler = api.handler


class SettingsQuery(PageQuery):
    scope: Omittable[Name] = None


@api.route("GET", "/settings", needs=Need.MEMBER, api_keys=False)
def list_settings(call: Call, query: SettingsQuery) -> Listing[Setting]:
    """The site's settings, with secrets redacted"""
    return rows.list_settings(call, query.scope, query)


@api.route("GET", "/settings/<key>", needs=Need.MEMBER, api_keys=False)
def get_setting(call: Call, key: str) -> Reply[Setting]:
    """One setting, with secrets redacted"""
    return _tagged(rows.get_setting(call, key))


@api.route("POST", "/settings", needs=Need.ADMIN, api_keys=False)
def post_setting(call: Call, headers: Conditional, body: SettingRequest) -> Reply[Setting]:
    """Replace a setting's whole value

    With `If-Match`, the write is refused with 412 if the setting has changed since that ETag.
    """
    return _tagged(rows.put_setting(call, body, if_version=headers.version))


@api.route("DELETE", "/settings/<key>", needs=Need.ADMIN, api_keys=False)
def delete_setting(call: Call, key: str, headers: Conditional) -> None:
    """Delete a setting. Its history stays"""
    rows.delete_setting(call, key, if_version=headers.version)


@api.route("GET", "/settings/<key>/history", needs=Need.ADMIN, api_keys=False)
def list_setting_history(call: Call, key: str, query: PageQuery) -> Listing[Setting]:
    """Every change to a setting, newest first"""
    return rows.list_history(call, key, query)


@api.route("POST", "/ai/kill-switch", needs=Need.ADMIN)
def post_kill_switch(call: Call) -> Reply[Setting]:
    """Turn everything off, keeping the collections, the mode and all records"""
    return _tagged(rows.turn_everything_off(call))


def _tagged(setting: Setting) -> Reply[Setting]:
    return Reply(setting, headers={"ETag": f'"{setting.version}"'})
