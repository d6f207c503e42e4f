"""Set up a virtual environment beside this file, then run the demo or the checks.

python run.py demo
python run.py test [pytest options]
"""

import os
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program, *arguments):
    print("+", program, *arguments, flush=True)
    if status := subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT).returncode:
        sys.exit(status)


def install(requirement):
    if not (PROGRAMS / "pip").exists() and not (PROGRAMS / "pip.exe").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--editable", requirement)


def main(arguments):
    if sys.version_info < (3, 14):  # noqa: UP036
        sys.exit("allsharp needs Python 3.14 or later")
    if arguments == ["demo"]:
        install(".")
        run("allsharp", "demo", "--overwrite")
    elif arguments[:1] == ["test"]:
        install(".[test]")
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("lint-imports")
        with ThreadPoolExecutor() as beside:  # alone, mypy would leave all cores but one idle
            typing = beside.submit(run, "mypy")
            run("pytest", "--numprocesses", "auto", "--dist", "loadfile", *arguments[1:])
            typing.result()
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
