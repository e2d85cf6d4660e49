"""How many requests to keep in flight, and how long to wait after a refusal."""

import random

from draftproof.decisions.wire import Fault, ProviderError

MOST_IN_FLIGHT = 64
_FIRST_IN_FLIGHT = 4


class Window:
    """The number of cases in hand. One that waits to be retried keeps its place, which slows the rest.

    It doubles each round trip until the provider first pushes back, and then grows by one each round trip.
    """

    def __init__(self, most: int, timeout: float, *, adaptive: bool) -> None:
        self.most = most
        self.size = float(min(most, _FIRST_IN_FLIGHT) if adaptive else most)
        self._timeout = timeout
        self._adaptive = adaptive
        self._pushed_back = False

    def on_reply(self, seconds: float) -> None:
        # A server that queues its requests would otherwise be loaded until they time out.
        if self._adaptive and seconds > self._timeout / 3:
            self._shrink()
        else:
            self.size = min(self.most, self.size + (1 / self.size if self._pushed_back else 1))

    def on_error(self, error: ProviderError) -> None:
        if self._adaptive and (error.fault in (Fault.RATE_LIMITED, Fault.TIMEOUT) or error.status == 529):
            self._shrink()

    def _shrink(self) -> None:
        self._pushed_back = True
        self.size = max(1.0, self.size - 0.5)


def is_worth_retrying(error: ProviderError) -> bool:
    if error.status is None:
        return error.fault in (Fault.TIMEOUT, Fault.UNREACHABLE, Fault.RATE_LIMITED)
    return error.status == 429 or error.status >= 500


def wait_after(attempt: int, error: ProviderError) -> float:
    """Seconds: 0.25, 1, 2.25, then 4, or as the provider asks. Jitter keeps cases from returning together."""
    return max(0.25 * min(attempt, 4) ** 2, error.retry_after or 0.0) + random.uniform(0, 0.1)
