"""What `cmake --install` gives, used as on a machine without the project's environment."""

import re
import subprocess
import sys

import pytest
import yaml

pytest_plugins = ["module_support"]

BARE = {"PATH": "/usr/bin:/bin"}


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=250, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    if not (build / "lib/libfriedel.so").exists():
        pytest.skip("the library was not built")
    folder = tmp_path_factory.mktemp("installed here")
    run("cmake", "--install", build, "--prefix", folder)
    return folder


def test_the_example_builds_against_the_installed_library(prefix, master, tmp_path):
    run("cmake", "-G", "Ninja", "-S", prefix / "share/friedel/examples/cpp", "-B", tmp_path, f"-DFriedel_ROOT={prefix}")
    run("cmake", "--build", tmp_path)
    printed = run(tmp_path / "strongest", master, tmp_path / "library", env=BARE)
    assert re.fullmatch(r"\d{3,} reflections in P 4.*; the strongest is \d+ \d+ \d+\n", printed)
    run(prefix / "bin/friedel", "process", master, "-o", tmp_path / "program", env=BARE)
    assert (tmp_path / "library.mtz").read_bytes() == (tmp_path / "program.mtz").read_bytes()
    failed = subprocess.run([tmp_path / "strongest", "absent.h5", tmp_path / "x"], capture_output=True, text=True)
    assert failed.returncode == 1 and failed.stderr.startswith("error: absent.h5: ")


def test_the_library_exports_its_interface_alone(prefix):
    (library,) = prefix.glob("lib*/libfriedel.so")
    names = run("nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library).splitlines()
    assert any(name.startswith("friedel::api::process(") for name in names)
    assert [name for name in names if not re.match(r"([a-z ]+ for )?friedel::api::", name)] == []


def test_the_installed_module_imports(build, package_folder, run_friedel, tmp_path):
    run("cmake", "--install", build, "--component", "python", "--prefix", tmp_path)
    printed = run(sys.executable, "-c", "import friedel; print('friedel', friedel.__version__)", cwd=tmp_path, env=BARE)
    assert printed == run_friedel("--version").stdout
    assert (tmp_path / "friedel/py.typed").is_file() and (tmp_path / "friedel/_core.pyi").is_file()


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("proc", ["process"]),
        ("process x --d-m", ["--d-min", "--d-max"]),
        ("azint --device ''", ["auto", "cpu", "gpu"]),
        ("process im", []),  # Which leaves it to the names of files
    ],
)
def test_bash_completes_commands_options_and_choices(prefix, typed, offered):
    script = f"""source "$1"; COMP_WORDS=(friedel {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _friedel; echo "${{COMPREPLY[@]}}" """
    assert run("bash", "-c", script, "bash", prefix / "share/bash-completion/completions/friedel").split() == offered


def test_the_recipe_has_the_versions_of_the_environment(source, run_friedel):
    recipe = yaml.safe_load((source / "packaging/conda/recipe.yaml").read_text())
    assert run_friedel("--version").stdout.split() == ["friedel", recipe["context"]["version"]]
    pinned = dict(line.split("=") for line in yaml.safe_load((source / "environment.yml").read_text())["dependencies"])
    hosts = [line.split()[:2] for line in recipe["requirements"]["host"] if isinstance(line, str) and " " in line]
    assert dict(hosts) == {name: pinned[name] + ".*" for name, _ in hosts}
