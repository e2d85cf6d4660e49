"""A table that fails at one chosen call."""

from itertools import count

from draftproof.errors import UnavailableError

FAULTS = ("refused", "reply lost", "sent twice", "killed")


class Killed(BaseException):
    """The process died: no handler for Exception runs, and no later call reaches the table."""


class FaultyTable:
    """`refused` is a failure or a throttle; `reply lost` a timeout after the call took effect."""

    def __init__(self, table, fault, at):
        self._table, self._fault, self._at = table, fault, at
        self._calls = count()
        self.readers = table.readers
        self.struck = False

    def __getattr__(self, name):
        def call(*args, **options):
            real = getattr(self._table, name)
            now = next(self._calls) == self._at
            self.struck |= now
            if self.struck and self._fault == "killed":
                raise Killed
            if not now:
                return real(*args, **options)
            if self._fault != "refused":
                real(*args, **options)
            if self._fault == "sent twice":
                return real(*args, **options)
            raise UnavailableError("An injected fault.")

        return call


def with_fault(service, fault, at, request):
    """The request's answer, None if it was killed, and whether it made as many as `at` + 1 calls."""
    healthy = service.services.table
    service.rewire(table=(faulty := FaultyTable(healthy, fault, at)))
    try:
        return request(), faulty.struck
    except Killed:
        return None, True
    finally:
        service.rewire(table=healthy)
