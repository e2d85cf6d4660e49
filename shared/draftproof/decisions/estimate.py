"""The size of a request, as far as it can be known before it is sent."""

import math
from dataclasses import dataclass

from draftproof import jsontext
from draftproof.decisions.wire import Questions, Reply


@dataclass(frozen=True)
class Estimate:
    input_bytes: int
    input_tokens: int
    output_tokens: int

    @property
    def per_attempt(self) -> int:
        return self.input_tokens + self.output_tokens

    def charge(self, attempts: int, reply: Reply | None) -> int:
        """The estimate stands in for each count that the provider did not report."""
        if reply is None:
            return attempts * self.per_attempt
        tokens_in = self.input_tokens if reply.input_tokens is None else reply.input_tokens
        tokens_out = self.output_tokens if reply.output_tokens is None else reply.output_tokens
        return (attempts - 1) * self.per_attempt + tokens_in + tokens_out


def estimate(state: object, questions: Questions) -> Estimate:
    text = jsontext.compact({"state": state, "questions": questions})
    plain = len(text.encode("ascii", "ignore"))
    options = (
        2 if question["type"] == "noul" else len(question["criteria"]) for question in questions.values()
    )
    return Estimate(
        input_bytes=len(text.encode()),
        input_tokens=math.ceil(plain / 4) + len(text) - plain,
        output_tokens=32 + sum(16 + 12 * count for count in options),
    )
