"""The references for `jev-eval`, each run as a process of its own.

python eval_peers.py bare|pydantic_evals CASES URL IN_FLIGHT
"""

import asyncio
import json
import sys


async def bare(questions, cases, url, in_flight):
    """Sends each case and parses each reply. No checks, no stored answers and no metrics."""
    import aiohttp

    waiting, replies = iter(cases), []

    async def work():
        for case in waiting:
            request = {"model": "jev-latest", "state": case["state"], "questions": questions}
            async with session.post(f"{url}/v1/systemone", json=request) as response:
                replies.append(json.loads(await response.read())["answers"])

    async with aiohttp.ClientSession(headers={"Authorization": "Bearer test"}) as session:
        await asyncio.gather(*(work() for _ in range(in_flight)))
    assert len(replies) == len(cases)


async def pydantic_evals(questions, cases, url, in_flight):
    """The official SDK under pydantic-evals, with one score for each question and no intervals."""
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import Evaluator
    from typesafe_sdk import AsyncTypeSafeClient

    class Right(Evaluator):
        def evaluate(self, ctx):
            answers, label = ctx.output.answers, ctx.expected_output
            return {
                "promo": (answers["promo"].noul >= 0.5) == label["promo"],
                "section": answers["section"].choice == label["section"],
                "quality": abs(answers["quality"].score - label["quality"]),
            }

    listed = [Case(name=case["id"], inputs=case["state"], expected_output=case["label"]) for case in cases]
    async with AsyncTypeSafeClient(api_key="test", base_url=url, compression=False) as client:

        async def ask(state):
            return await client.system_one(state, questions)

        dataset = Dataset(name="drafts", cases=listed, evaluators=[Right()])
        report = await dataset.evaluate(ask, max_concurrency=in_flight, progress=False)
    assert len(report.averages().scores) == 1 and len(report.cases) == len(cases)


if __name__ == "__main__":
    peer, path, url, in_flight = sys.argv[1:]
    with open(path) as file:  # noqa: PTH123
        first, *cases = map(json.loads, file)
    asyncio.run(globals()[peer](first["questions"], cases, url, int(in_flight)))
