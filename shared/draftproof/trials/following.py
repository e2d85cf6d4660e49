"""Which of an editor's assignments each of their requests falls under."""

from datetime import datetime

from draftproof.errors import ApiError
from draftproof.services import Call
from draftproof.settings.ai_decisions import Arm
from draftproof.trials.assignment import Assignment, assignment_in, shown_at, still_open
from draftproof.trials.enrolment import OpenPilot, assign, assignments_of


def for_new_form(call: Call, pilot: OpenPilot) -> Assignment | None:
    """None after the end date."""
    return _current(call, pilot, assignments_of(call.store, pilot, call.caller.id), call.now())


def for_review(call: Call, pilot: OpenPilot) -> Assignment | None:
    calendar, now = pilot.calendar, call.now()
    assignments = assignments_of(call.store, pilot, call.caller.id)
    current = assignment_in(assignments, calendar.period_at(now))
    if current and current.arm == "assisted":
        return current
    return still_open(calendar, assignments, now) or _current(call, pilot, assignments, now)


def for_session(call: Call, pilot: OpenPilot, *, claimed: Arm, opened: datetime) -> Assignment | None:
    """A session assigns nothing: its editor must already have been told the mode."""
    shown = shown_at(pilot.calendar, assignments_of(call.store, pilot, call.caller.id), opened)
    if shown:
        return next((each for each in shown if each.arm == claimed), shown[0])
    if opened >= pilot.calendar.end:
        return None
    message = "You had no mode when this session opened. In a randomised pilot, GET rollout gives you one."
    raise ApiError("REVIEW_SESSION_MODE_MISMATCH", message)


def _current(call: Call, pilot: OpenPilot, assignments: list[Assignment], now: datetime) -> Assignment | None:
    calendar = pilot.calendar
    if (period := calendar.period_at(now)) > calendar.last_period:
        return None
    return assignment_in(assignments, period) or assign(call.store, pilot, call.caller.id, period)
