"""Runs the manual's examples, and checks its commands, links and paths. CONTRIBUTING.md gives the conventions."""

import os
import re
import shutil
import subprocess
import sys
import textwrap

import commands_page
import pytest
from manual import PAGES, SOURCE, anchors_of, blocks_of, calls_in, prose_of

TINY = ["--space-group", "P 43 21 2", "--cell", "34,34,46,90,90,90", "--detector", "384x384", "--distance", 68]
TINY += ["--d-min", 2.2, "--photons", 1000, "--background", 0.5]
SWEEP = [*TINY, "--frames", 30, "--width", 1]
PONI = "PixelSize1: 172e-6\nPixelSize2: 172e-6\nDistance: 0.068\nPoni1: 0.033\nPoni2: 0.033\n"
PONI += "Rot1: 0\nRot2: 0\nRot3: 0\nWavelength: 1e-10\n"
# Stands in for ./run, whose build has been made and whose tests are running. The tutorial runs the demo.
RUN = '#!/bin/sh\ncase $1 in test|demo) ;; exec) shift; exec "$@" ;; *) exec friedel "$@" ;; esac\n'

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def samples(run_friedel, tmp_path_factory):
    """The inputs that examples may name."""
    scratch, folder = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("samples")

    def simulate(*options):
        run_friedel("simulate", "-o", scratch, *options)
        return scratch / "images"

    for file in simulate(*SWEEP, "--format", "nxmx").iterdir():
        file.rename(folder / ("sweep_master.h5" if "master" in file.name else file.name))
    simulate(*TINY, "--frames", 60, "--width", 0, "--format", "nxmx").rename(folder / "stills")
    (folder / "images").mkdir()
    for number, file in enumerate(sorted(simulate(*SWEEP, "--format", "cbf").iterdir()), 1):
        file.rename(folder / f"images/x_{number:05}.cbf")
    run_friedel("process", folder / "images", "--write", "xds", "-o", scratch / "x")
    (scratch / "x_XDS_ASCII.HKL").rename(folder / "XDS_ASCII.HKL")
    (folder / "XDS.INP").write_text("NAME_TEMPLATE_OF_DATA_FRAMES=images/x_?????.cbf\nJOB=ALL\n")
    (folder / "calibration.poni").write_text(PONI)
    (folder / "run").write_text(RUN)
    (folder / "run").chmod(0o755)
    return folder


def examples_of(page, language):
    return [block for block in blocks_of(page) if block.language == language and not block.label]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples_of(page, "sh") + examples_of(page, "python")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, samples, program, tmp_path):
    folder = shutil.copytree(samples, tmp_path / "work")
    build = program.parents[1]
    environment = {**os.environ, "PATH": f"{program.parent}:{os.environ['PATH']}", "PYTHONPATH": str(build / "python")}

    def run(block, *command):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)
        advice = "Mend the example, or write no-run after its language if it cannot run in a test"
        assert done.returncode == 0, f"{block.place}: {advice}\n{done.stdout[-1000:]}{done.stderr[-2000:]}"

    for block in blocks_of(page):
        if block.label not in ("", "no-run"):
            (folder / block.label).write_text(textwrap.dedent(block.text))
        elif block in examples_of(page, "sh"):
            run(block, "bash", "-euxo", "pipefail", "-c", block.text)
    if python := examples_of(page, "python"):
        script = "\n".join(textwrap.dedent(block.text) for block in python)
        if "import friedel" in script and not any(build.glob("python/friedel/*.so")):
            pytest.skip("the Python module is not built")
        run(python[0], sys.executable, "-c", script)


@pytest.fixture(scope="module")
def commands(program):
    return {command.name: command for command in commands_page.read_commands(program)}


@each_page
def test_the_commands_and_options_that_a_page_shows_exist(page, commands):
    scripts = [block.text for block in blocks_of(page) if block.language == "sh"]
    for script in scripts + re.findall(r"`(friedel [^`]+)`", prose_of(page)):
        for name, *arguments in calls_in(script):
            assert name in commands, f"{page.name}: there is no `friedel {name}`"
            options = {word.split("=")[0] for word in arguments if re.match(r"--?[a-z]", word)}
            assert options <= commands[name].option_names(), f"{page.name}: friedel {name} {' '.join(arguments)}"


def test_the_page_of_commands_is_that_of_this_build(commands):
    advice = "Run: ./run exec python tests/python/commands_page.py"
    assert commands_page.PAGE.read_text() == commands_page.page_text(list(commands.values())), advice


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), f"{page.name}: {target}"
        assert not anchor or anchor in anchors_of(file), f"{page.name}: {target}"


@each_page
def test_the_paths_that_a_page_names_exist(page):
    folders = {path.name for path in SOURCE.iterdir() if path.is_dir() and not path.name.startswith(("build", ".git"))}
    for path in re.findall(r"`([\w.]+/[\w./*-]*)`", prose_of(page)):
        if path.split("/")[0] in folders:
            assert any(SOURCE.glob(path)), f"{page.name}: {path}"


def test_a_link_leads_to_every_page():
    prose = "".join(prose_of(page) for page in PAGES)
    assert [page.name for page in PAGES[1:] if not re.search(rf"[(/]{page.name}[#)]", prose)] == []
