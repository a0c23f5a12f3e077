"""Several ranks under mpirun, all on this machine."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from batches import (
    STILLS,
    SWEEP,
    children,
    copy_files,
    family,
    kill_family,
    make_it_hang,
    md5s,
    process_fields,
    processed,
    rows,
    simulate,
    started,
    statuses,
)
from waiting import wait_for


@pytest.fixture(scope="module")
def mpirun(program, tmp_path_factory):
    if not shutil.which("mpirun") or not (program.parents[1] / "lib/friedel/friedel-mpi.so").exists():
        pytest.skip("no MPI")
    shared_memory = ["--mca", "pml", "ob1", "--mca", "btl", "self,sm"]
    leftovers = ["--mca", "btl_sm_backing_directory", str(tmp_path_factory.mktemp("mpi"))]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", *shared_memory, *leftovers]


def finish(*words, status=0):
    done = subprocess.run(words, capture_output=True, text=True, timeout=200)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(scope="module")
def twenty(run_friedel, tmp_path_factory):
    """The folder, and the md5s that `process` gives for the 19 sound ones."""
    folder = tmp_path_factory.mktemp("twenty")
    root = folder / "visit"
    images = sorted(simulate(run_friedel, folder / "cbf", SWEEP | {"format": "cbf", "frames": 32}).iterdir())
    for number in range(17):
        copy_files(images[number : number + 16], root / f"x{number:02}")
    for number in 17, 18, 19:
        copy_files(
            simulate(run_friedel, folder / f"case{number}", SWEEP | {"seed": number}).iterdir(), root / f"x{number}"
        )
    os.truncate(root / "x19/sweep_master.h5", 1500)
    expected = {}
    for number in range(19):
        run_friedel("process", root / f"x{number:02}", "-o", folder / "alone")
        expected[f"visit/x{number:02}/sweep"] = md5s(folder / "alone")
    assert len({digests["mtz"] for digests in expected.values()}) == 19
    return root, expected


@pytest.fixture(scope="module")
def stills(run_friedel, tmp_path_factory):
    return simulate(run_friedel, tmp_path_factory.mktemp("stills") / "case", STILLS | {"format": "cbf"})


def check_results(output, expected, stderr):
    found = rows(output)
    failed = found.pop("visit/x19/sweep")
    assert failed["status"] == "failed" and "x19/sweep_master.h5: " in failed["message"]
    assert stderr.count("error: ") == 1 and failed["message"] in stderr
    assert {name: md5s(output / row["prefix"]) for name, row in found.items()} == expected


def test_three_ranks_share_twenty_data_sets_of_which_one_is_corrupt(mpirun, program, twenty, tmp_path):
    root, expected = twenty
    done = finish(*mpirun, "-n", "3", program, "batch", root, "-o", tmp_path, status=2)
    check_results(tmp_path, expected, done.stderr)
    assert sorted(processed(done.stderr)) == sorted(expected)
    assert all(f"on rank {rank};" in done.stderr for rank in range(3))


def test_killed_halfway_and_started_again_it_repeats_no_finished_work(mpirun, program, twenty, tmp_path):
    root, expected = twenty
    words = [*mpirun, "-n", "3", program, "batch", root, "-o", tmp_path]
    with started(*words) as job:
        wait_for(lambda: len(list(tmp_path.rglob("sweep.json"))) >= 8)
        kill_family(job)
    whole = [file for file in tmp_path.rglob("sweep.json") if not list(file.parent.glob(".*.partial"))]
    times = {file: file.stat().st_mtime_ns for file in whole}
    assert 5 <= len(times) < 19

    done = finish(*words, status=2)
    check_results(tmp_path, expected, done.stderr)
    assert {file: file.stat().st_mtime_ns for file in times} == times
    assert len(processed(done.stderr)) == 19 - len(times)


def test_ranks_that_wait_sleep_and_end_when_one_dies(mpirun, program, run_friedel, twenty, tmp_path):
    words = ["batch", twenty[0] / "x00", "-o", tmp_path]
    run_friedel(*words)
    make_it_hang(tmp_path, "x00/sweep")
    (tmp_path / "x00/sweep/sweep.mtz").unlink()
    with started(*mpirun, "-n", "3", program, *words) as job:
        wait_for(lambda: statuses(tmp_path) == {"x00/sweep": "running"})
        ranks, members = children(job.pid), family(job.pid)

        def cpu_seconds():
            return sum(int(ticks) for pid in ranks for ticks in process_fields(pid)[11:13]) / os.sysconf("SC_CLK_TCK")

        before, began = cpu_seconds(), time.monotonic()
        time.sleep(1)
        assert cpu_seconds() - before < 0.15 * (time.monotonic() - began)
        os.kill(ranks[-1], signal.SIGKILL)
        assert job.wait(120) != 0
        wait_for(lambda: not any(map(process_fields, members)))


def test_stills_give_one_md5_under_any_number_of_ranks(mpirun, program, run_friedel, stills, tmp_path):
    run_friedel("process", stills, "-o", tmp_path / "alone", "--write", "stream")
    for ranks in "123":
        done = finish(*mpirun, "-n", ranks, program, "process", stills, "-o", tmp_path / ranks, "--write", "stream")
        assert md5s(tmp_path / ranks) == md5s(tmp_path / "alone")
        assert (tmp_path / f"{ranks}.stream").read_text() == (tmp_path / "alone.stream").read_text()
        assert done.stdout.count("Wrote ") == 1


def test_more_ranks_than_frames_and_a_sweep_give_the_usual_result(
    mpirun, program, run_friedel, stills, twenty, tmp_path
):
    run_friedel("process", stills, "--frames", "1:2", "-o", tmp_path / "alone")
    finish(*mpirun, "-n", "3", program, "process", stills, "--frames", "1:2", "-o", tmp_path / "few")
    assert md5s(tmp_path / "few") == md5s(tmp_path / "alone")
    done = finish(*mpirun, "-n", "2", program, "process", twenty[0] / "x00", "-o", tmp_path / "sweep")
    assert "1 of 2 ranks stay idle" in done.stderr
    assert md5s(tmp_path / "sweep") == twenty[1]["visit/x00/sweep"]


def test_a_failure_on_any_rank_is_reported_once_and_ends_all(mpirun, program, stills, tmp_path):
    rank = [program, "process", stills, "-o", tmp_path / "x"]
    no_gpu = ["env", "CUDA_VISIBLE_DEVICES=", *rank, "--device", "gpu"]
    for second, status, message in [(no_gpu, 3, "(on rank 2)"), ([*rank, "--d-min", "3"], 2, "different arguments")]:
        done = finish(*mpirun, "-n", "2", *rank, ":", "-n", "1", *second, status=status)
        assert done.stderr.count("error: ") == 1 and message in done.stderr
    assert not (tmp_path / "x.mtz").exists()


def test_several_ranks_that_cannot_share_are_refused(program, run_friedel, stills, tmp_path):
    in_step = os.environ | {"SLURM_STEP_NUM_TASKS": "4"}
    words = ["simulate", stills.parent / "case.json", "--frames", "1", "-o", tmp_path / "x"]
    assert "only batch and process" in run_friedel(*words, env=in_step, status=2).stderr
    without_module = shutil.copy(program, tmp_path)
    done = subprocess.run(
        [without_module, "process", stills], env=in_step, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "this build has no MPI" in done.stderr
    assert os.listdir(tmp_path) == ["friedel"]
    run_friedel(*words, env=in_step | {"FRIEDEL_MPI": "0"})


def test_outside_a_launcher_mpi_is_not_loaded(run_friedel, twenty, tmp_path):
    loaded = run_friedel("batch", twenty[0] / "x00", "-o", tmp_path, env=os.environ | {"LD_DEBUG": "files"}).stderr
    assert "libhdf5" in loaded and "libmpi" not in loaded
