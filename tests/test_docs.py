"""Runs each page's examples from top to bottom, and follows its links."""

import contextlib
import functools
import re
import shlex
import shutil
import time
import tomllib
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import click
import numpy as np
import pytest
import tifffile
import z_stacks
from batch_samples import shoot
from click.testing import CliRunner
from io_samples import write_czi, write_dng, write_video
from scenes import save_frames, sweep, texture

from allsharp import io
from allsharp.cli.main import main
from allsharp.retouch import Project, Source, Stroke
from allsharp.run.description import Run

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# An allsharp command with one of these words has its options parsed, and is not run.
PARSED_ONLY = {
    "--watch",  # never ends
    "--scheduler",  # needs a cluster
    "cuda",  # needs a GPU
    "ablate",  # trains six networks
}
# These are not run either, but the files and extras that they name must exist.
OTHER_PROGRAMS = {"pip", "python", "python3", "pytest", "dask", "git", "cd", "source", "."}
# Added to a command, to keep it short.
SMALLER = {"simulate": "--size 64x48 --frames 4", "train": "--steps 1", "batch": "--workers 1"}

SHARP = texture((72, 96))
FRAMES, PAIR = sweep(SHARP, 4), sweep(SHARP, 2)
TRUTH = SHARP.round().astype(np.uint8)
VOLUME = z_stacks.volume((72, 96))


def picture(pixels):
    return lambda path: io.write_picture(path, pixels)


def folder(frames, pattern="{:02}.jpg"):
    return lambda path: save_frames(path, frames, pattern)


def card(path):
    for number, name in enumerate(("ant", "bee")):
        shoot(path / name / "head", FRAMES, first=100 * number + 1, start=600 * number)


def raw_files(path):
    path.mkdir()
    for number, frame in enumerate(FRAMES):
        write_dng(path / f"{number}.dng", frame)


def plate(path):
    path.mkdir()
    for z, channel in np.ndindex(VOLUME.shape[:2]):
        name = f"r02c03f01p{z + 1:02}-ch{channel + 1}sk1fk1fl1.tiff"
        tifffile.imwrite(path / name, VOLUME[z, channel])


def pairs(path):
    path.mkdir()
    for name, pixels in zip(("A", "B", "gt"), (*PAIR, TRUTH), strict=True):
        io.write_picture(path / f"01-{name}.png", pixels)


def project(path):
    described = Run((save_frames(Path("fly").resolve(), FRAMES),), {})
    stroke = Stroke(Source("frame", (1,)), ((40.0, 30.0),), 20, 1, match=False)
    Project(described, (stroke,)).save(path)


def weights(path):
    shutil.copy(ROOT / "src/allsharp/networks/weights/patn.onnx", path)


# Each is made when an example names it, unless an earlier example has written it.
INPUTS = {
    "shots": folder(sweep(SHARP, 12)),
    "archive/shots": lambda path: shutil.copytree("shots", path),
    "other": folder(FRAMES),
    "frames": folder(FRAMES),
    "darks": folder(np.ones_like(PAIR)),
    "flat.jpg": picture(np.full_like(TRUTH, 200)),
    "raw": raw_files,
    "pull.mov": lambda path: write_video(path, FRAMES.repeat(15, axis=0)),
    "card/DCIM": card,
    "stacked": lambda path: (card(Path("tree")), run(["batch", "tree", "-o", str(path)])),
    "fly.allsharp.json": project,
    "scan.czi": lambda path: write_czi(path, np.stack([VOLUME] * 2), ["DAPI", "GFP"]),
    "scan.ome.tif": lambda path: z_stacks.write(path, VOLUME, PhysicalSizeZ=0.5),
    "stack.tif": lambda path: tifffile.imwrite(path, VOLUME[:, 0], photometric="minisblack"),
    "plate": plate,
    "volume.npy": lambda path: np.save(path, VOLUME),
    "a.png": picture(PAIR[0]),
    "b.png": picture(PAIR[1]),
    "near.jpg": picture(PAIR[0]),
    "far.jpg": picture(PAIR[1]),
    "sharp.png": picture(TRUTH),
    "lytro": pairs,
    "../shared/data/pairs/lytro": pairs,
    "enfuse=results": lambda _: save_frames(Path("results"), [TRUTH], "01.png"),
    "holiday": folder(FRAMES),
    "photos": folder(FRAMES),
    "run/weights.onnx": weights,
}


def make_inputs(words):
    for word in words:
        name = word.partition("/*")[0].rstrip("/")
        if name in INPUTS and not Path(name).exists():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            INPUTS[name](Path(name))


def run(arguments):
    arguments = [*arguments, *SMALLER.get(arguments[0], "").split()]
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def expanded(word):
    return ("*" in word and sorted(map(str, Path().glob(word)))) or [word]


def run_allsharp(arguments):
    if PARSED_ONLY & set(arguments):
        parent = click.Context(main, **main.context_settings)  # or later tests lose -h
        name, command, rest = main.resolve_command(parent, arguments)
        command.make_context(name, rest, parent)
        return
    make_inputs(word for before, word in pairwise(arguments) if before != "-o")
    run([match for word in arguments for match in expanded(word)])


def check_other_program(program, *arguments):
    assert Path(program).name in OTHER_PROGRAMS
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for word in arguments:
        assert not word.endswith(".py") or (ROOT / word).is_file()
        if extras := re.fullmatch(r"(?:\.|allsharp)\[(.*)]", word):
            assert set(extras[1].split(",")) <= settings["project"]["optional-dependencies"].keys()


def run_shell(text):
    for line in text.replace("\\\n", " ").replace(" && ", "\n").splitlines():
        if words := shlex.split(line, comments=True):
            with noting(line):
                if words[0] == "allsharp":
                    run_allsharp(words[1:])
                else:
                    check_other_program(*words)


def run_python(text, names):
    make_inputs(re.findall(r'(?<!save\()"([^"\n]+)"', text))
    with noting(text):
        exec(text, names)


@contextlib.contextmanager
def noting(example):
    try:
        yield
    except Exception as error:
        error.add_note(f"in the example: {example}")
        raise


def stack_without_serving(session, **_):
    with contextlib.closing(session.jobs):
        session.start()
        end = time.monotonic() + 600
        while session.jobs.current and time.monotonic() < end:
            time.sleep(0.01)
        assert (session.jobs.current, session.jobs.error) == (None, None)


@functools.cache
def text_of(page):
    return page.read_text(encoding="utf-8")


def by_name(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@by_name([page for page in PAGES if FENCE.search(text_of(page))])
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()  # so that ../shared is made up too
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr("allsharp.viewer.serve", stack_without_serving)
    if re.search(r"^allsharp train ", text_of(page), re.MULTILINE):
        monkeypatch.setattr("allsharp.training.patn.task.VALIDATION_PAIRS", 2)
        # Exporting takes longer than all the pages together; tests/training covers it.
        monkeypatch.setattr("allsharp.training.loop.export", lambda _, __, path: weights(path))
    names = {"__name__": "__main__"}
    for language, text in FENCE.findall(text_of(page)):
        if language == "python":
            run_python(text, names)
        elif language == "sh":
            run_shell(text)
        else:  # a job script or a listing
            run_shell("\n".join(re.findall(r"^allsharp .*", text.replace("\\\n", " "), re.M)))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", text_of(page)))
    targets = re.findall(r'(?:]\(|src="|href=")([^)"\s]+)', prose)
    return [unquote(target) for target in targets if not re.match(r"\w+:", target)]


@by_name(PAGES)
def test_the_links_lead_somewhere(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []
