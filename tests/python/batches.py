"""What the tests of batches and of ranks share: tiny data sets, the table, and a job in the background."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from waiting import wait_for

SWEEP = {
    "space_group": "P 43 21 2",
    "cell": [26, 26, 34, 90, 90, 90],
    "detector": "192x192",
    "distance": 40,
    "frames": 16,
    "width": 1.5,
    "d_min": 2.6,
    "photons": 2000,
    "background": 0.5,
    "format": "nxmx",
}
STILLS = SWEEP | {
    "space_group": "P 61",
    "cell": [42, 42, 50, 90, 90, 120],
    "detector": "256x256",
    "distance": 60,
    "width": 0,
    "frames": 40,
    "d_min": 2.8,
    "photons": 300,
}


def simulate(run_friedel, folder, case):
    """Returns the folder of the images."""
    folder.mkdir(parents=True)
    (folder / "case.json").write_text(json.dumps(case))
    run_friedel("simulate", folder / "case.json", "-o", folder)
    return folder / "images"


def copy_files(files, folder, stem="sweep"):
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        (folder / file.name.replace("sweep", stem)).write_bytes(file.read_bytes())


def table(output):
    return json.loads((output / "batch.json").read_text())


def rows(output):
    return {row["name"]: row for row in table(output)["data_sets"]}


def statuses(output):
    return {name: row["status"] for name, row in rows(output).items()} if (output / "batch.json").exists() else {}


def processed(stderr):
    """The names, in order."""
    lines = [line.removeprefix("Processed ") for line in stderr.splitlines() if line.startswith("Processed ")]
    return [line.rsplit(";", 1)[0].split(" on rank ")[0] for line in lines]


def md5s(prefix):
    return json.loads(Path(f"{prefix}.json").read_text())["md5"]


def make_it_hang(output, name):
    """A worker waits for ever to open a log that is a pipe."""
    log = output / name / f"{Path(name).name}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.unlink(missing_ok=True)
    os.mkfifo(log)
    return log


def process_fields(pid):
    """Those of /proc/PID/stat from the state on, or none if it has ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        if fields[0] != "Z":
            return fields
    return []


def children(pid):
    others = [int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()]
    return [other for other in others if process_fields(other)[1:2] == [str(pid)]]


def family(pid):
    return [pid, *(member for child in children(pid) for member in family(child))]


def kill_family(job):
    members = family(job.pid)
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    job.wait()
    wait_for(lambda: not any(map(process_fields, members)))


@contextlib.contextmanager
def started(*words, **options):
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options) as job:
        try:
            yield job
        finally:
            if job.poll() is None:
                kill_family(job)
