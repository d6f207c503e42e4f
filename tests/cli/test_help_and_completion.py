"""What the command tells a user before any work starts."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig

import click
import pytest
from click.testing import CliRunner

from allsharp.cli.main import COMMANDS, main
from allsharp.metrics import METRICS
from allsharp.options import METHODS
from allsharp.options.extras import EXTRA_FORMATS, PICTURE_FORMATS
from allsharp.simulate import APERTURES, KINDS

PATHS = "(the shell lists paths)"


def request(line):
    """What bash sends when Tab is pressed at the end of `line`."""
    words = f"allsharp {line}"
    place = str(words.count(" "))
    return {"_ALLSHARP_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": place}


def offered(line):
    outcome = CliRunner().invoke(main, prog_name="allsharp", env=request(line))
    rows = (row.partition(",") for row in outcome.stdout.split())
    return {PATHS if kind == "file" else value for kind, _, value in rows}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", COMMANDS),
        ("s", ["stack", "score", "simulate"]),
        ("stack shots --sl", ["--slabs", "--slab-size", "--slab-overlap"]),
        ("stack shots --method ", [*METHODS, "best-plane", "max", "mean"]),
        ("stack shots --frames nonsense --method d", ["depth", "dwt-sr", "dwt"]),
        ("stack shots --white-balance d", ["daylight"]),
        ("stack sh", [PATHS]),
        ("stack shots -o ", [PATHS]),
        ("view shots --dark ", [PATHS]),
        ("batch card --format ", PICTURE_FORMATS),
        *((f"batch card --{name} ", formats) for name, formats in EXTRA_FORMATS.items()),
        ("score a b --metric ", METRICS),
        ("score a b --metric q_abf,p", ["q_abf,psnr"]),
        ("evaluate data --method ", METHODS),
        ("evaluate data --outputs ", [PATHS]),
        ("simulate --kind ", KINDS),
        ("simulate --aperture ", APERTURES),
    ],
)
def test_tab_offers(line, expected):
    assert offered(line) == set(expected)


@pytest.mark.parametrize("line", ["", "stack --frames 1:3 --method ", "score a --metric ", None])
def test_completion_and_help_load_no_numerical_library(line):
    outcome = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "allsharp", "--help"],
        env=os.environ | ({} if line is None else request(line)),
        capture_output=True,
        text=True,
        check=True,
    )
    assert outcome.stdout.startswith("Usage" if line is None else "plain,")
    loaded = {row.split()[-1] for row in outcome.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "cv2", "onnxruntime", "torch"}


_PRESS_TAB = {
    "bash": 'eval "$(_ALLSHARP_COMPLETE=bash_source allsharp)"; '
    "COMP_WORDS=(allsharp stack --method py); COMP_CWORD=3; "
    '_allsharp_completion allsharp; echo "${COMPREPLY[@]}"',
    "fish": "_ALLSHARP_COMPLETE=fish_source allsharp | source; "
    "complete --do-complete 'allsharp stack --method py'",
    # zsh completes only at a terminal, so its last step is stood in for.
    "zsh": "compdef() { :; }; compadd() { echo $completions; }; "
    'eval "$(_ALLSHARP_COMPLETE=zsh_source allsharp)"; '
    "words=(allsharp stack --method py); CURRENT=4; _allsharp_completion",
}


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("shell", _PRESS_TAB)
def test_a_real_shell_completes(shell, tmp_path):
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ["PATH"]))
    if not (shutil.which(shell) and shutil.which("allsharp", path=path)):
        pytest.skip(f"needs {shell} and the installed command")
    if shell == "bash" and subprocess.run(["bash", "-c", "complete -o nosort x"]).returncode:
        pytest.skip("needs bash 4.4")
    outcome = subprocess.run(
        [shell, "-c", _PRESS_TAB[shell]],
        env=os.environ | {"PATH": path, "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert outcome.stdout.split() == ["pyramid"], outcome.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_option_and_its_examples_parse(name):
    parent = click.Context(main, **main.context_settings)
    command = main.get_command(parent, name)
    outcome = CliRunner().invoke(main, [name, "-h"], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    lines = [line.strip() for line in outcome.stdout.splitlines()]
    listed = {word for line in lines if line.startswith("-") for word in line.split()[:2]}
    options = (each for each in command.params if isinstance(each, click.Option))
    assert {option.opts[-1] for option in options} <= listed
    for line in command.help.partition("\b")[2].strip().splitlines():
        command.make_context(name, shlex.split(line)[2:], parent)


def test_no_summary_is_cut_short():
    summaries = CliRunner().invoke(main, ["--help"]).stdout.partition("Commands:")[2]
    assert len(summaries.strip().splitlines()) == len(COMMANDS)
    assert "..." not in summaries
