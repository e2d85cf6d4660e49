"""Signing in at an identity provider, as on AWS."""

import re
from html import unescape

import pytest

from tests.support.code_flow import SignInIssuer, use_issuer
from tests.support.console import Visitor
from tests.support.fixtures import sqlite_only

pytestmark = sqlite_only
ORIGIN = "https://api.example.test"


@pytest.fixture
def issuer(service, admin):
    with SignInIssuer() as server:
        use_issuer(service, server)
        yield server


@pytest.fixture
def visitor(service):
    return Visitor(service, host="api.example.test", gateway="api.example.test")


def to_issuer(visitor, page="settings"):
    button = re.search(r'href="([^"]*/sign-in[^"]*)"', visitor.get(page).html)[1]
    return visitor.get(unescape(button)).headers["Location"]


def callback(visitor, issuer, page="settings"):
    back = issuer.authorize(to_issuer(visitor, page))
    assert back.startswith(f"{ORIGIN}/console/callback?")
    return back.removeprefix(ORIGIN)


def test_signing_in_ends_on_the_page_that_was_asked_for(visitor, issuer):
    issuer.claims = {"email": "mara@example.test"}

    page = visitor.get(callback(visitor, issuer))

    assert (page.status, page.path.rpartition("/")[2]) == (200, "settings")
    assert "mara@example.test" in page.text
    assert visitor.get("/console").path.endswith("/harbour/pilot")


def test_the_way_back_cannot_leave_the_site(visitor, issuer):
    start = visitor.get("sign-in?back=https://elsewhere.test/steal").headers["Location"]

    reply = visitor.get(issuer.authorize(start).removeprefix(ORIGIN), follow=False)

    assert reply.headers["Location"] == "/console/sites/harbour"


def test_a_callback_works_only_in_the_browser_that_began_it(service, visitor, issuer):
    stolen, thief = callback(visitor, issuer), Visitor(service, gateway="api.example.test")

    assert thief.get(stolen).status == 400
    to_issuer(thief)
    assert thief.get(stolen).status == 401
    own_state = callback(thief, issuer).partition("&")[2]
    assert thief.get(f"{stolen.partition('&')[0]}&{own_state}").status == 401
    assert thief.get("settings").status == 401


@pytest.mark.parametrize(
    "claims",
    [
        {"nonce": "old"},
        {"aud": "another-client"},
        {"iss": "https://other.test"},
        {"exp": 1},
        {"signed_by": "x"},
    ],
)
def test_a_token_that_is_not_for_this_sign_in_is_refused(visitor, issuer, claims):
    issuer.claims = claims

    assert visitor.get(callback(visitor, issuer)).status == 401
    assert visitor.get("settings").status == 401


def test_a_refusal_at_the_issuer_is_told_in_our_own_words(visitor, issuer):
    state = callback(visitor, issuer).partition("&")[2]

    page = visitor.get(f"/console/callback?error=access_denied&error_description=Call+this+number&{state}")

    assert "did not sign you in" in page.text
    assert "number" not in page.text


def test_an_issuer_that_is_down_is_an_outage_and_not_a_refusal(visitor, issuer):
    back = callback(visitor, issuer)
    issuer.outage = 500, "down"

    assert visitor.get(back).status == 503


def test_a_stranger_gets_their_id_to_pass_on_and_no_session(visitor, issuer):
    issuer.user = "5f2c-new"

    page = visitor.get(callback(visitor, issuer))

    assert (page.status, 'value="5f2c-new"' in page.html) == (403, True)
    assert visitor.get("settings").status == 401


def test_after_signing_out_the_issuer_is_told_to_ask_again(visitor, issuer):
    assert "prompt=" not in to_issuer(visitor)

    visitor.get(callback(visitor, issuer)).submit("sign-out")

    assert "prompt=login" in to_issuer(visitor)
