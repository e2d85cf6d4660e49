"""The Settings page, checked against what the API then says."""

from itertools import count

import pytest

from tests.support.faults import with_fault
from tests.support.fixtures import sqlite_only

pytestmark = sqlite_only


def setting(admin):
    return admin.get("/settings/aiDecisions").data


def test_saving_settings_keeps_the_options_that_the_page_does_not_show(console, admin):
    admin.set_mode("baseline", requestsPerHour=7, custom={"apiKey": "kept"})

    console.get("settings").submit("settings", collections=" posts;reviews,\r\nposts, ", mode="assisted")

    value = setting(admin)["value"]
    assert value["review"] == {"enabled": True, "pilotCollections": ["posts", "reviews"], "mode": "assisted"}
    assert (value["enabled"], value["requestsPerHour"], list(value["custom"])) == (True, 7, ["apiKey"])


def test_settings_that_would_record_nothing_are_refused_and_kept_as_typed(console, admin):
    page = console.get("settings").submit("settings", pilot="on", mode="assisted")

    assert (page.status, set(page.errors)) == (422, {"collections", "opt_in"})
    assert {"pilot": "on", "mode": "assisted"}.items() <= page.fields("settings").items()
    assert admin.get("/settings/aiDecisions").status == 404


def test_a_stale_page_cannot_undo_the_kill_switch_unawares(console, admin):
    admin.set_mode("assisted")
    stale = console.get("settings")
    admin.post("/ai/kill-switch")

    mended = stale.submit("settings", collections="").submit("settings", collections="posts")

    assert "Someone changed these settings" in mended.text
    assert setting(admin)["value"]["enabled"] is False
    assert "Settings saved" in mended.submit("settings").text


def test_turning_everything_off_is_one_write_from_any_page_however_stale(console, admin):
    stale = console.get("settings")
    admin.set_mode("assisted")

    page = stale.submit("turn-off", collections="typed", mode="baseline")

    review = {"enabled": False, "pilotCollections": ["posts"], "mode": "assisted"}
    assert (setting(admin)["value"], setting(admin)["version"]) == ({"enabled": False, "review": review}, 2)
    assert "Stopped sending drafts to the model. Switched the pilot off." in page.text
    assert "records are kept" not in console.get("settings").text


def test_the_history_reaches_the_first_change(console, admin):
    for number in range(17):
        admin.set_mode("assisted" if number % 2 else "baseline")

    assert "Switched the pilot on" not in console.get("settings").text
    assert console.get("settings?history=all").text.count("Switched the pilot on") == 1


@pytest.mark.parametrize("fault", ["refused", "reply lost", "sent twice"])
def test_when_the_store_fails_the_kill_switch_never_claims_more_than_it_did(console, service, admin, fault):
    fields = console.get("settings").fields("turn-off")
    for at in count():
        admin.set_mode("assisted")

        page, struck = with_fault(service, fault, at, lambda: console.post("turn-off", fields))

        assert page.status in (200, 503)
        if page.status == 200 or "Everything is off" in page.text:
            assert setting(admin)["value"]["enabled"] is False
        if not struck:
            break
    assert at > 3
