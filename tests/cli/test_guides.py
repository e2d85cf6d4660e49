"""The manual's commands, run in a shell as a reader would run them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.serving import DRAFTPROOF, serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, folder, url=""):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    script = "".join(blocks).replace("http://127.0.0.1:8787", url)
    env = {**os.environ, "PATH": f"{Path(DRAFTPROOF).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", script]
    shell = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert shell.returncode == 0, shell.stdout + shell.stderr
    return shell


def test_the_pilot_guide_leads_to_a_report(tmp_path, jev):
    with serving(tmp_path / ".draftproof", jev=jev) as (_, url):
        follow("run-a-pilot.md", tmp_path, url)

    report = json.loads(next((tmp_path / "reports").glob("jev-pilot-v1-*.json")).read_text())
    assert report["medians"] == {"baselineMs": 540_000, "assistedMs": 360_000, "ratio": pytest.approx(2 / 3)}
    offline = json.loads(next((tmp_path / "offline").glob("*.json")).read_text())
    assert (offline["metrics"]["suggestions"]["accept"]["k"], offline["adjudication"]["sampleCount"]) == (
        1,
        1,
    )


def test_the_api_guides_commands_work(tmp_path):
    shell = follow("api.md", tmp_path)

    assert "importer" in shell.stdout
    assert "Erased site harbour: 2 records" in shell.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.+)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), anchor
