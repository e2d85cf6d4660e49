"""Running a guide's commands in a shell, as a reader would."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.serving import DRAFTPROOF

ROOT = Path(__file__).parents[2]


def follow(page, folder, url=""):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    script = "".join(blocks).replace("http://127.0.0.1:8787", url)
    env = {**os.environ, "PATH": f"{Path(DRAFTPROOF).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", script]
    shell = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    assert shell.returncode == 0, shell.stdout + shell.stderr
    return shell
