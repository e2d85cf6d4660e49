"""Registering, watching and adjudicating a pilot in the console."""

import re

import pytest

from tests.support.adjudication import (
    MANY_QUESTIONS,
    adjudicators,
    draw,
    keep_drafts,
    view_suggestions,
    work_through,
)
from tests.support.console import signed_in
from tests.support.fixtures import sqlite_only
from tests.support.trial import Newsroom, register

pytestmark = sqlite_only


def test_registration_sends_what_was_typed_in_the_plans_own_units(console, admin, editor):
    typed = {"model": "jev-1.14.0", "keep_drafts": "yes", "looks": "2", "time_ratio": "85", "errors": "7.5"}

    console.get("register?pairs=60&weeks=3").submit("register", period_hours="12", **typed)

    plan = admin.get("/ai/pilots").data[0]["plan"]
    assert plan["thresholds"] == {
        "timeRatio": 0.85,
        "rejection": 0.3,
        "coverage": 0.8,
        "use": 0.5,
        "badAcceptance": 0.1,
        "errors": 0.075,
        "slowRuns": 0.05,
    }
    assert (plan["pairs"], plan["looks"], plan["endsOn"]) == (60, [0.5, 1], "2027-03-22")
    assert (plan["collections"], plan["periodHours"], plan["keepDrafts"]) == (["posts"], 12, True)
    assert "A pilot is open already" in console.get("register").text


@pytest.mark.parametrize(
    ("field", "typed"),
    [
        *{"model": "jev-latest", "ends_on": "2030-01-01", "pairs": "12.5", "keep_drafts": ""}.items(),
        *{
            "ends_on": "soon",
            "time_zone": "Mars",
            "use": "100",
            "profile": "house@9",
            "collections": "",
        }.items(),
    ],
)
def test_a_mistake_in_a_registration_is_shown_by_its_field(console, admin, editor, field, typed):
    fields = {"model": "jev-1.14.0", "keep_drafts": "no", field: typed}

    page = console.get("register").submit("register", **fields)

    assert list(page.errors) == [field]
    assert admin.get("/ai/pilots").data == []


def test_a_paused_pilot_says_which_switches_start_it(console, admin):
    admin.add_profile()
    register(admin)

    assert "“Run the pilot” are both on" in console.get("pilot").text
    console.get("settings").submit("settings", opt_in="on", pilot="on")
    assert "Let editors work as usual" in console.get("pilot").text


def test_between_looks_the_pilot_page_shows_no_new_effect(service, admin, editor, clock):
    def effects():
        html = signed_in(service, admin).get("pilot").html
        return re.findall(
            r'<ul class="criteria">.*?</ul>|<picture>.*?</picture>|<table>.*?</table>', html, re.S
        )

    pilot, newsroom = register(admin, pairs=36).data, Newsroom(service, clock, ratio=0.8, sessions=1)
    untouched = effects()
    newsroom.work(2)
    assert effects() == untouched

    newsroom.work(2)
    at_the_look = effects()
    ratio = admin.get(f"/ai/pilots/{pilot['id']}/report").data["effect"]["ratio"]
    assert float(re.search(r'measured">\s*<b>([\d.]+)', at_the_look[0])[1]) == pytest.approx(ratio, abs=0.005)
    newsroom.ratio = 5
    newsroom.work(2)
    assert effects() == at_the_look


def test_a_pilot_with_its_verdict_can_be_closed(service, admin, editor, clock):
    pilot = register(admin, pairs=12, looks=[1]).data
    Newsroom(service, clock, ratio=3).work(4)
    page = signed_in(service, admin).get("pilot")

    assert "against switching the assistant on: it fails on time ratio" in page.text
    assert "Plan another pilot" in page.submit(f"pilots/{pilot['id']}/close").text
    assert admin.get(f"/ai/pilots/{pilot['id']}").data["stage"] == "closed"


def test_a_randomised_pilot_leads_from_its_last_look_through_the_draw_to_a_go(service, admin, editor, clock):
    lenient = {"badAcceptance": 0.3, "errors": 0.95, "slowRuns": 0.95, "coverage": 0.5}
    pilot = register(admin, pairs=12, looks=[1], adjudicated=30, thresholds=lenient, keepDrafts=True).data
    early = signed_in(service, admin).get("adjudicate").submit("adjudicate/draw")
    Newsroom(service, clock).work(4)
    console = signed_in(service, admin)

    assert (early.status, "look" in early.text.partition("model or the editor said.")[2][:200]) == (422, True)
    assert "Go to adjudication" in console.get("pilot").text
    assert "Being judged" in console.get("adjudicate").submit("adjudicate/draw").text
    work_through(adjudicators(service))
    assert "Found wrong 0" in console.get("adjudicate").text
    for page in ("pilot", f"pilots/{pilot['id']}/report"):
        text = console.get(page).text
        assert "The evidence supports switching the assistant on." in text
        assert (text.count("Passed"), pilot["fingerprint"] in text, "writer-" in text) == (8, True, False)


def test_adjudicators_see_nothing_of_the_model_the_editor_or_the_run(service, admin, editor):
    keep_drafts(admin)
    admin.add_profile("many", questions=MANY_QUESTIONS)
    runs = view_suggestions(editor, range(4), profile="many")
    draw(admin)
    judge = signed_in(service, service.user("judge", "adjudicator"))

    page = judge.get("queue")

    assert "Is it" in page.text
    assert not re.search(r"checked|editor-1|jev-|0\.9|90%|" + "|".join(run["id"] for run in runs), page.html)
    assert list(page.submit("queue").errors) == ["answer"]
    assert "1 of 100" in page.submit("queue", answer="option:no").text
    assert "the first answer is final" in page.submit("queue", answer="option:yes").text
