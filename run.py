"""Run draftproof from a clone, with nothing installed but Python and pip.

python3 run.py serve --demo   any draftproof command
python3 run.py test           the tests; further arguments go to pytest
python3 run.py uv ...         uv itself
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools"


def find_uv() -> str:
    """Install uv inside the clone, because a system Python may refuse new packages."""
    if not (uv := shutil.which("uv", path=TOOLS / "bin")):
        install = ["pip", "install", "--quiet", "--root-user-action=ignore", "--target", str(TOOLS), "uv"]
        subprocess.run([sys.executable, "-m", *install], check=True, stdout=sys.stderr)
        uv = str(TOOLS / "bin" / "uv")
    return uv


def main(arguments: list[str]) -> None:
    run = ["run", "--project", str(ROOT), "--frozen"]
    match arguments:
        case ["uv", *rest]:
            command = rest
        case ["test", *rest]:
            os.chdir(ROOT)
            command = [*run, "--all-extras", "pytest", "--numprocesses=auto", "--dist=loadfile", *rest]
        case _:
            command = [*run, "--no-dev", "draftproof", *arguments]
    uv = find_uv()
    os.execv(uv, [uv, *command])


if __name__ == "__main__":
    main(sys.argv[1:])
