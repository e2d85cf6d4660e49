"""The console's stylesheet, script and icon."""

import hashlib
from functools import cache
from importlib.resources import files

from aws_lambda_powertools.event_handler import Response

from draftproof.errors import ApiError
from draftproof_functions.console.browser import Browser
from draftproof_functions.console.replies import Reply
from draftproof_functions.console.routing import open_page

_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@open_page("GET", "/console/static/<name>")
def get_asset(browser: Browser, name: str) -> Reply:
    if name not in _TYPES:
        raise ApiError("NOT_FOUND", "There is no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(200, f"{_TYPES[name]}; charset=utf-8", _content(name), headers)


@cache
def asset_url(name: str) -> str:
    """It changes with the content, so browsers may keep a file for good."""
    return f"/console/static/{name}?v={hashlib.sha256(_content(name).encode()).hexdigest()[:12]}"


@cache
def _content(name: str) -> str:
    own = (files(__package__) / "static" / name).read_text(encoding="utf-8")
    if name != "console.css":
        return own
    shared = (files("draftproof") / "templates" / each for each in ("report.css", "standing.css"))
    return "".join(each.read_text(encoding="utf-8") for each in shared) + own
