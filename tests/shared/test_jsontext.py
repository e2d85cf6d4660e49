import json
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from draftproof import jsontext

IN_JAVASCRIPT = """
const sorted = (v) => Array.isArray(v) ? v.map(sorted)
  : v && typeof v === "object" ? Object.fromEntries(Object.keys(v).sort().map((k) => [k, sorted(v[k])])) : v;
require("readline").createInterface({input: process.stdin})
  .on("line", (line) => console.log(JSON.stringify(sorted(JSON.parse(line)))));
"""
TEXT = st.text(st.characters(exclude_categories=())) | st.sampled_from(
    ["\ud800", "\uffff", "😀", "\x7f\u2028"]
)
KEYS = TEXT | st.sampled_from(
    ["0", "2", "10", "01", "-1", "4294967294", "4294967295", "4294967296", "1.5", "٣"]
)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**25), 10**25)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def javascript():
    if not shutil.which("node"):
        pytest.skip("Node is the oracle for this test, and is not installed")
    with subprocess.Popen(
        ["node", "-e", IN_JAVASCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as node:

        def canonical(text):
            node.stdin.write(text.encode() + b"\n")
            node.stdin.flush()
            return node.stdout.readline().decode().removesuffix("\n")

        yield canonical


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(VALUES)
def test_the_canonical_form_is_javascripts(javascript, value):
    text = json.dumps(value)

    assert jsontext.canonical(jsontext.parse(text)) == javascript(text)


def test_the_contracts_examples_hold():
    numbers = jsontext.parse('{"b":1.0,"10":1e21,"2":1e-7,"a":1e-6}')

    assert jsontext.canonical(numbers) == '{"2":1e-7,"10":1e+21,"a":0.000001,"b":1}'
    assert jsontext.content_hash({"title": "Hi", "body": "Xin chào"}) == (
        "sha256:32ba39c73a8bb98aa60e1da7438a972e1e0f0411532c28632a1789570594980d"
    )
