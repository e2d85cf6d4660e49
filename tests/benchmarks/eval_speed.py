"""`jev-eval` as a whole process, beside its references, against a simulated provider on loopback.

python -m tests.benchmarks.eval_speed [ROW...]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.loopback_provider import serving, write_cases

JEV_EVAL = Path(sys.executable).with_name("jev-eval")
PEERS = Path(__file__).with_name("eval_peers.py")


@dataclass(frozen=True, order=True)
class Used:
    cpu: float
    wall: float
    megabytes: float
    output: str


def measure(*command):
    """In an empty folder, so that no stored answer is reused."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env={"TYPESAFE_API_KEY": "test"}, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        assert process.returncode == 0, command
        output.seek(0)
        return Used(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, output.read())


def product(cases, url, *flags):
    return measure(JEV_EVAL, "--dataset", cases, "--base-url", url, "--out", "report.json", *flags)


def cpu_beside(folder, n, peer, rounds):
    """The least CPU of a few alternating rounds, with instant replies and 32 in flight."""
    cases = write_cases(folder / "cases.jsonl", n)
    with serving() as url:
        pairs = [
            (
                product(cases, url, "--concurrency", "32"),
                measure(sys.executable, PEERS, peer, cases, url, "32"),
            )
            for _ in range(rounds)
        ]
    return (min(side).cpu for side in zip(*pairs, strict=True))


def small_run(folder, rounds=5):
    """Target: 3 times less CPU than pydantic-evals, on 2,000 cases of three questions."""
    ours, theirs = cpu_beside(folder, 2_000, "pydantic_evals", rounds)
    return {"cpu_s": ours, "pydantic_evals_cpu_s": theirs, "times_less": theirs / ours}


def large_run(folder, rounds=3):
    """Target: at most twice the CPU of a bare aiohttp loop, on 20,000 cases, intervals included."""
    ours, theirs = cpu_beside(folder, 20_000, "bare", rounds)
    return {"cpu_s": ours, "bare_loop_cpu_s": theirs, "times_as_much": ours / theirs}


def slow_replies(folder, n=2_000):
    """Target: default flags 10 times faster than four in flight, with 80 ms replies."""
    cases = write_cases(folder / "cases.jsonl", n)
    with serving(delay=0.08) as url:
        ours, theirs = product(cases, url).wall, measure(sys.executable, PEERS, "bare", cases, url, "4").wall
    return {"wall_s": ours, "four_in_flight_wall_s": theirs, "times_faster": theirs / ours}


def rate_limited(folder, seconds=20):
    """Target: at least 85% of the allowance and no failed case, with default flags and 80 ms replies."""
    figures = {}
    for name, limit in {
        "bucket_100": {"rate": 100, "retry_after": 1},
        "small_bucket_100": {"rate": 100, "burst": 10, "retry_after": 1},
        "window_200": {"rate": 200, "window": True, "retry_after": 1},
        "silent_bucket_20": {"rate": 20},
    }.items():
        n = limit["rate"] * seconds
        with serving(delay=0.08, **limit) as url:
            used = product(write_cases(folder / "cases.jsonl", n), url, "--json")
        report = json.loads(used.output)
        figures[name] = {
            "share_of_allowance": n / (limit.get("burst", limit["rate"]) + limit["rate"] * used.wall),
            "failed": report["failedCases"],
            "refusals_a_case": report["usage"]["attempts"] / n - 1,
        }
    return figures


def million_cases(folder, sizes=(100_000, 1_000_000)):
    """Target: under 500 MB, and time linear from 100,000."""
    with serving() as url:
        small, large = (product(write_cases(folder / "cases.jsonl", n), url) for n in sizes)
    per_case = large.cpu / sizes[1] / (small.cpu / sizes[0])
    return {
        "megabytes": large.megabytes,
        "cpu_s": large.cpu,
        "small_cpu_s": small.cpu,
        "cpu_a_case_ratio": per_case,
    }


def help_time(folder, rounds=10):
    """Target: at most 0.1 s more than `python -c pass`."""
    commands = {"python": (sys.executable, "-c", "pass")} | {
        name: (JEV_EVAL.with_name(name), "--help") for name in ("jev-eval", "jev-tune", "draftproof")
    }
    walls = {name: min(measure(*command).wall for _ in range(rounds)) for name, command in commands.items()}
    return {f"{name}_extra_s": wall - walls["python"] for name, wall in walls.items() if name != "python"}


ROWS = (small_run, large_run, slow_replies, rate_limited, million_cases, help_time)

if __name__ == "__main__":
    for row in ROWS:
        if row.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                print(row.__name__, row(Path(scratch)), flush=True)
