"""Pages, redirects and downloads, each with the headers that keep it safe."""

from collections.abc import Iterable
from urllib.parse import quote

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.shared.cookies import Cookie

from draftproof import jsontext

Reply = Response[str | bytes]

_HTML = "text/html; charset=utf-8"
_LOCKED = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'"
_POLICY = f"{_LOCKED}; style-src 'self'; script-src 'self'; img-src 'self' data:; form-action 'self'"
_REPORT_POLICY = f"{_LOCKED}; style-src 'unsafe-inline'; img-src data:; form-action 'none'; sandbox"
_HEADERS = {"Referrer-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin"}


def html(template: str, values: dict[str, object], *, status: int = 200, connect: str = "") -> Reply:
    """`connect` is another origin that the page's script may send to."""
    # Imported here, so that `serve` starts without Jinja.
    from draftproof_functions.console.rendering import render

    policy = f"{_POLICY}; connect-src 'self' {connect}".strip()
    return Response(status, _HTML, render(template, values), {**_HEADERS, "Content-Security-Policy": policy})


def report(page: str) -> Reply:
    """A self-contained report, which gets its own styles but no script and no share in our origin."""
    return Response(200, _HTML, page, {"Content-Security-Policy": _REPORT_POLICY})


def data(body: object, *, status: int = 200) -> Reply:
    return Response(status, "application/json", jsontext.compact(body))


def redirect(location: str, cookies: Iterable[Cookie] = ()) -> Reply:
    return Response(303, _HTML, "", {**_HEADERS, "Location": location}, list(cookies))


def download(name: str, content: str | bytes) -> Reply:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return Response(200, "application/octet-stream", data, {"Content-Disposition": disposition})
