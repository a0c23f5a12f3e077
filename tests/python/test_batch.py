"""friedel batch in one process: what it finds, what it repeats, and what it survives."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from batches import (
    STILLS,
    SWEEP,
    children,
    copy_files,
    make_it_hang,
    md5s,
    process_fields,
    processed,
    rows,
    simulate,
    started,
    statuses,
    table,
)
from waiting import wait_for


@pytest.fixture(scope="module")
def master(run_friedel, tmp_path_factory):
    return sorted(simulate(run_friedel, tmp_path_factory.mktemp("master") / "case", SWEEP).iterdir())


@pytest.fixture
def two_sets(master, tmp_path):
    for name in "ab":
        copy_files(master, tmp_path / "in" / name)
    return tmp_path / "in", tmp_path / "out"


def test_it_finds_each_data_set_once_and_gives_the_md5s_of_process(run_friedel, master, tmp_path):
    root = tmp_path / "visit"
    images = sorted(simulate(run_friedel, tmp_path / "cbf", SWEEP | {"format": "cbf", "seed": 2}).iterdir())
    copy_files(master, root / "puck/1")
    shutil.copy(root / "puck/1/sweep_master.h5", root / "puck/1/sweep.nxs")
    copy_files(images, root / "puck/2", "sweep")
    copy_files(images[2:], root / "puck/2", "other#")
    copy_files(images[:2], root / "puck/2", "test")
    copy_files([file for file in master if "master" not in file.name], root / "orphan")
    copy_files([file for file in master if "master" in file.name], root / "no_data")
    copy_files(master, root / ".snapshot")
    (root / "puck/loop").symlink_to("..")
    (root / "above").symlink_to(tmp_path)
    (root / "again").symlink_to("puck/1")
    (root / "dangling").symlink_to("nothing")
    (root / "serial").symlink_to(simulate(run_friedel, tmp_path / "stills", STILLS | {"frames": 12}))
    (root / "blank").symlink_to(simulate(run_friedel, tmp_path / "blank", SWEEP | {"blank": [0, 16]}))
    output = root / "results"

    run_friedel("batch", root, root / "puck/..", "-o", output, "--write", "xds,stream", status=2)
    assert statuses(output) == {
        "visit/blank/sweep": "no_result",
        "visit/no_data/sweep": "failed",
        "visit/orphan/sweep_data_000001": "skipped",
        "visit/puck/1/sweep": "done",
        "visit/puck/2/other#": "done",
        "visit/puck/2/sweep": "done",
        "visit/puck/2/test": "skipped",
        "visit/serial/sweep": "done",
    }
    assert "sweep_data_000001.h5" in rows(output)["visit/no_data/sweep"]["message"]
    assert (output / "visit/serial/sweep/sweep.stream").exists()
    assert (output / "visit/puck/1/sweep/sweep_XDS_ASCII.HKL").exists()
    for name, source in [("puck/2/sweep", images[0].parent), ("serial/sweep", root / "serial")]:
        run_friedel("process", source, "-o", tmp_path / "alone")
        assert md5s(output / rows(output)[f"visit/{name}"]["prefix"]) == md5s(tmp_path / "alone")

    shutil.rmtree(root / "no_data")
    assert processed(run_friedel("batch", root, "-o", output, "--write", "xds,stream", status=1).stderr) == []
    assert len(rows(output)) == 7

    run_friedel("batch", root / "puck/2", "-o", tmp_path / "together", "--by-folder")
    assert [(name, row["frames"]) for name, row in rows(tmp_path / "together").items()] == [("2", 30)]


def test_only_what_has_changed_is_done_again(run_friedel, two_sets, tmp_path):
    root, output = two_sets

    def run(*options):
        return processed(run_friedel("batch", root, "-o", output, *options).stderr)

    assert run() == ["in/a/sweep", "in/b/sweep"]
    first = rows(output)
    assert run("--workers", "1", "--device", "cpu") == []
    assert rows(output) == first
    os.utime(root / "b/sweep_data_000001.h5", (0, 0))
    assert run() == ["in/b/sweep"]
    (output / "in/a/sweep/sweep.hkl").unlink()
    assert run() == ["in/a/sweep"]

    # As after a kill between the results and their record.
    record = output / "in/a/sweep/.friedel-record.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "running", "files": {}}))
    os.utime(record, (0, 0))
    assert run() == []
    record.write_text("{")
    assert run() == ["in/a/sweep"]

    shutil.rmtree(root / "b")
    reference = shutil.copy(output / "in/a/sweep/sweep.mtz", tmp_path)
    assert run("--reference", reference) == ["in/a/sweep"]
    os.utime(reference, (0, 0))
    assert run("--reference", reference) == ["in/a/sweep"]
    (tmp_path / "moved").mkdir()
    root, output = (folder.rename(tmp_path / "moved" / folder.name) for folder in two_sets)
    assert run("--reference", reference) == []


def test_batches_on_folders_of_one_name_keep_each_others_results(run_friedel, master, tmp_path):
    for day in "monday", "tuesday":
        copy_files(master, tmp_path / day / "raw")
        run_friedel("batch", tmp_path / day / "raw", "-o", tmp_path / "out")
    assert statuses(tmp_path / "out") == {"raw/sweep": "done", "tuesday_raw/sweep": "done"}
    again = run_friedel("batch", tmp_path / "tuesday/raw", tmp_path / "monday/raw", "-o", tmp_path / "out")
    assert processed(again.stderr) == []


def test_a_crash_a_hang_or_a_kill_costs_one_data_set(program, run_friedel, two_sets):
    root, output = two_sets
    words = ["batch", root, "-o", output]
    # With no data set yet, this only claims the folder for the results.
    root.rename(root.with_name("aside"))
    root.mkdir()
    assert "no master file" in run_friedel(*words, status=2).stderr
    root.with_name("aside").rename(root)
    pipe = make_it_hang(output, "in/a/sweep")

    def wait_for_the_hang():
        wait_for(
            lambda: statuses(output).get("in/a/sweep") == "running" and pipe.with_name(".friedel-record.json").exists()
        )

    with started(program, *words) as job:
        wait_for_the_hang()
        assert not table(output)["finished"]
        assert "another batch is writing" in run_friedel(*words, status=2).stderr
        [worker] = children(job.pid)
        job.kill()
        wait_for(lambda: not process_fields(worker))

    (output / "batch.json").unlink()
    with started(program, *words) as job:
        wait_for_the_hang()
        assert statuses(output)["in/b/sweep"] == "done"
        os.kill(children(job.pid)[0], signal.SIGKILL)
        assert job.wait(120) == 2
    assert "signal 9" in rows(output)["in/a/sweep"]["message"]

    assert "--time-limit of 0.5 s" in run_friedel(*words, "--time-limit", "0.5", status=2).stderr
    pipe.unlink()
    assert processed(run_friedel(*words).stderr) == ["in/a/sweep"]


def test_a_folder_that_cannot_be_read_is_a_row_of_its_own(program, two_sets):
    root, output = two_sets
    as_user = (
        ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] if os.getuid() == 0 else []
    )
    if as_user and (not shutil.which("setpriv") or subprocess.run([*as_user, "true"]).returncode != 0):
        pytest.skip("root reads every folder, and cannot give that up here")
    (root / "a").chmod(0)
    done = subprocess.run([*as_user, program, "batch", root, "-o", output], capture_output=True, text=True)
    (root / "a").chmod(0o700)
    assert (done.returncode, statuses(output)) == (2, {"in/a/": "failed", "in/b/sweep": "done"})
    assert "Permission denied" in done.stderr


def test_what_would_fail_everywhere_is_refused_once(run_friedel, two_sets):
    root, output = two_sets
    assert "no such folder" in run_friedel("batch", root / "c", "-o", output, status=2).stderr
    assert "is not a folder" in run_friedel("batch", root / "a/sweep_master.h5", "-o", output, status=2).stderr
    assert "must be smaller" in run_friedel("batch", root, "-o", output, "--d-min", 3, "--d-max", 2, status=2).stderr
    run_friedel("batch", root, "-o", output, "--device", "gpu", status=3, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert set(statuses(output).values()) == {"waiting"}
