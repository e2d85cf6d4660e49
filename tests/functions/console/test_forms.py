"""What the console's forms do, checked against what the API then says."""

import json
import random
import re
from itertools import count

import pytest

from draftproof.storage.records import Kind
from draftproof.storage.table import Span
from tests.support import jev as fake
from tests.support.adjudication import (
    MANY_QUESTIONS,
    adjudicators,
    draw,
    keep_drafts,
    view_suggestions,
    work_through,
)
from tests.support.console import HOME, MARKUP, Forms, signed_in
from tests.support.faults import with_fault
from tests.support.fixtures import sqlite_only
from tests.support.service import QUESTIONS
from tests.support.trial import Newsroom, register

pytestmark = sqlite_only


@pytest.fixture
def console(service, admin):
    return signed_in(service, admin)


def setting(admin):
    return admin.get("/settings/aiDecisions").data


def profile(admin, key="house"):
    shown = admin.get(f"/ai/review-profiles/{key}").data
    return {name: value for name, value in shown.items() if name not in ("id", "version", "createdAt")}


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


@pytest.mark.parametrize(
    "fields",
    [
        {
            "preset": "taxonomy",
            "presetOptions": {"categories": ["a, b", "c = d", "other"]},
            "minConfidence": 0.575,
        },
        {
            "preset": "brand-voice",
            "presetOptions": {"voice": "Dry.\nNever <b>loud</b>."},
            "collection": "posts",
        },
        {"preset": "brand-voice", "questions": {"tone_match": QUESTIONS["quality"]}},
        {
            "preset": "taxonomy",
            "presetOptions": {"categories": ["a"]},
            "questions": {"category": QUESTIONS["promo"]},
        },
        {"preset": "brief-alignment", "sourceField": "body"},
        {"preset": "brief-alignment"},
        {
            "questions": {
                "odd": {"type": "choice", "instructions": {"k": [1]}, "criteria": {"a = b": "x\ny", "c": {}}}
            }
        },
    ],
)
def test_a_version_saved_untouched_is_the_same_profile(console, admin, fields):
    admin.add_profile(**fields)
    before = profile(admin)

    page = console.get("profiles/house/edit").submit("profiles/house/edit")

    assert "The same as the version before" in page.text
    assert profile(admin) == before


def test_own_questions_are_read_as_a_person_types_them(console, admin):
    typed = {
        "q0": ("click bait", "noul", "Clickbait?", "It teases.\r\n\r\nIt informs.\r\n"),
        "q1": ("desk", "choice", "Which desk?", "sport = Games, and players\r\n news "),
        "q2": ("clarity", "score", "How clear?", "muddy\r\nclear"),
        "q3": ("", "noul", "", ""),
    }
    parts = ("name", "type", "text", "answers")
    fields = {f"{row}_{part}": text for row in typed for part, text in zip(parts, typed[row], strict=True)}

    console.get("new-profile?preset=").submit("new-profile", key=" My Desk ", min_confidence="60", **fields)

    made = profile(admin, "my-desk")
    assert made["minConfidence"] == 0.6
    assert {name: question["criteria"] for name, question in made["questions"].items()} == {
        "click_bait": {"true": "It teases.", "false": "It informs."},
        "desk": {"sport": "Games, and players", "news": None},
        "clarity": ["muddy", "clear"],
    }


def test_each_mistake_in_a_profile_is_shown_by_its_field(console, admin):
    typed = {
        "key": "déjà",
        "fields": "the title",
        "min_confidence": "150",
        "q0_name": "a",
        "q0_answers": "one",
    }

    page = console.get("new-profile?preset=").submit("new-profile", **typed)

    assert set(page.errors) == {"key", "fields", "min_confidence", "q0_text", "q0_answers"}
    assert typed.items() <= page.fields("new-profile").items()


def test_a_name_that_is_taken_and_a_version_that_is_stale_are_pointed_out(console, admin):
    admin.add_profile()
    stale = console.get("profiles/house/edit")
    admin.post("/ai/review-profiles/house/versions", {"fields": ["title"], "preset": "brand-voice"})

    assert list(console.get("new-profile?preset=brand-voice").submit("new-profile", key="House").errors) == [
        "key"
    ]
    assert "Someone saved version 2" in stale.submit("profiles/house/edit").text
    assert profile(admin)["preset"] == "brand-voice"


def test_what_changed_names_removed_questions_and_reordered_levels(console, admin):
    admin.add_profile()

    page = console.get("profiles/house/edit").submit(
        "profiles/house/edit", q1_remove="on", q2_answers="good\nfair\npoor", fields="title"
    )

    changes = page.text.partition("What changed")[2]
    assert "Fields Removed body" in changes
    assert "Question “promo” Removed Is it promotional?" in changes
    assert "Question “quality”, reordered" in changes
    assert "desk" not in changes


def test_trying_a_draft_adds_nothing_to_a_pilot_and_stores_no_text(console, service, admin, editor, jev):
    register(admin)
    before = admin.metrics(to="2027-04-01")

    page = console.get("profiles/house/try").submit("profiles/house/try", field_body=f"Unseen\r\n{MARKUP}")

    assert jev.requests[0]["state"] == {"body": f"Unseen\n{MARKUP}"}
    assert "desk sport 85% confidence sport 90% other 10%" in page.text
    assert "Calibrated, the provider says" in page.text
    assert "Not enough information" not in page.text
    assert MARKUP not in page.html
    assert admin.metrics(to="2027-04-01") | {"generatedAt": 0} == before | {"generatedAt": 0}
    store = service.store()
    held = {kind: store.table.range(store.partition(kind, "2027-03"), Span()).rows for kind in Kind}
    assert [kind for kind in held if held[kind]] == [Kind.AUDIT]
    assert "Unseen" not in str(held)


def test_an_unsure_model_is_shown_as_not_enough_information(console, admin, jev):
    admin.add_profile(minConfidence=0.7)
    admin.set_mode("baseline")
    split = {"0": 0.45, "1": 0.1, "2": 0.45}
    quality = fake.answer(QUESTIONS["quality"]) | {"probabilities": split, "score": 1.0, "confidence": 0.2}
    jev.respond = lambda request: fake.reply(request, quality=quality)

    page = console.get("profiles/house/try").submit("profiles/house/try", field_title="Hm")

    assert "Not enough information" in page.text
    assert "quality fair 20% confidence" in page.text


def test_a_draft_is_kept_in_the_form_when_it_cannot_be_tried(console, admin, jev):
    admin.add_profile()
    page = console.get("profiles/house/try").submit("profiles/house/try", field_body="\nMy draft")
    assert ("has not agreed" in page.text, jev.requests) == (True, [])

    admin.set_mode("baseline")
    jev.respond = lambda request: (500, {})
    page = page.submit("profiles/house/try")

    assert (page.status, page.fields("profiles/house/try")["field_body"]) == (422, "\r\nMy draft")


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


def test_whatever_is_typed_into_a_form_gets_a_page_with_its_markup_as_text(console, admin, editor):
    odd = [
        "",
        " ",
        "0",
        "-1",
        "1e999",
        "nan",
        "²",
        "9" * 5000,
        "\x00",
        "😀" * 70,
        "a\nb",
        "@²",
        f'">{MARKUP}',
    ]
    chance = random.Random(3)
    paths = [
        "settings",
        "new-profile?preset=taxonomy",
        "profiles/house/edit",
        "profiles/house/try",
        "register",
    ]
    for path in [*paths, "plan", "adjudicate", "reports"]:
        for action, fields in Forms(console.get(path).html).forms.items():
            names = [name for name in fields if name != "csrf"]
            for name in names * 2:
                # A plan with no mistake in it would take seconds to simulate.
                changes = {name: chance.choice(odd)} | ({"editors": "0"} if path == "plan" else {})
                page = console.post(action.removeprefix(f"{HOME}/"), fields | changes)
                assert page.status < 500, (action, changes)
                assert MARKUP not in page.html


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


def test_an_upload_is_not_asked_for_again_when_its_evaluation_is_refused(console, admin):
    page = console.get("reports")
    asked = {"csrf": page.fields("evaluations")["csrf"], "name": "cases.csv"}
    assert "over 1 GB" in console.post("uploads", asked | {"size": 10**9 + 1}).html
    upload = json.loads(console.post("uploads", asked | {"size": 9}).html)["id"]

    refused = page.submit("evaluations", upload=upload, upload_name="cases.csv")

    assert "has not agreed" in refused.text
    assert "“cases.csv” is uploaded already" in refused.text
    assert refused.fields("evaluations")["upload"] == upload
