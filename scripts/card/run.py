"""Runs the GPU cells, benchmarks and tests on this machine's card, and writes one result file."""

import argparse
import contextlib
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

from scripts.card import ROOT

SECONDS = 450  # of the eight minutes; the rest is for starting and unpacking
MOST_SECONDS = {"machine": 60, "cell": 60, "benchmark": 120, "tests": SECONDS}
SECONDS_KEPT_FOR_EACH_LATER_JOB = 8
LOG_CHARACTERS = 20_000


def run_job(job, seconds):
    """A process of its own, because one CUDA fault ruins everything after it in a process."""
    paths = [str(ROOT / "src"), str(ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # a borrowed machine has plugins of its own
    }
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        report, log = Path(scratch, "report.json"), Path(scratch, "log")
        command = [sys.executable, "-m", "scripts.card.job", json.dumps(job), report]
        with log.open("wb") as stream:
            process = subprocess.Popen(
                command, cwd=ROOT, env=environment, stdout=stream, stderr=stream, start_new_session=True
            )
        try:
            ending = {"status": "crashed", "exit": process.wait(max(seconds, 0))}
        except subprocess.TimeoutExpired:
            ending = {"status": "out of time"}
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        found = json.loads(report.read_bytes()) if report.exists() else ending
        text = log.read_text(encoding="utf-8", errors="replace")[-LOG_CHARACTERS:]
    return job | found | {"seconds": round(time.monotonic() - started, 1), "log": text}


def run_jobs(jobs, machine, path, deadline):
    """The file is rewritten after each job, so that a run which is cut short still leaves its results."""
    result = {"machine": machine, "jobs": [job | {"status": "not started"} for job in jobs]}
    _save(result, path)
    for position, job in enumerate(jobs):
        later, left = len(jobs) - position - 1, deadline - time.monotonic()
        share = max(left - SECONDS_KEPT_FOR_EACH_LATER_JOB * later, left / (later + 1))
        done = result["jobs"][position] = run_job(job, min(share, MOST_SECONDS[job["kind"]]))
        _save(result, path)
        print(f"{done['name']}: {done['status']} ({done['seconds']} s) {done.get('summary', '')}", flush=True)
        if done["status"] not in ("passed", "not run"):
            print(done.get("output", ""), *done["log"].splitlines()[-12:], sep="\n    ", flush=True)
    return all(job["status"] in ("passed", "not run") for job in result["jobs"])


def _save(result, path):
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    draft.replace(path)


def main():
    parser = argparse.ArgumentParser(prog="python card.pyz", description=__doc__)
    parser.add_argument("result", nargs="?", type=Path, default=Path("card-result.json"))
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="jobs with TEXT in the name")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for all the jobs together")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    packed = json.loads((ROOT / "jobs.json").read_bytes())
    jobs = [job for job in packed if any(text in job["name"] for text in options.only)]
    if not jobs:
        parser.error(f"no job has such a name; choose from {', '.join(job['name'] for job in packed)}")
    if options.result.is_dir() or not os.access(options.result.parent, os.W_OK):
        parser.error(f"cannot write the file {options.result}")
    probed = run_job({"kind": "machine"}, MOST_SECONDS["machine"])
    if probed["status"] != "passed":
        parser.exit(2, f"Nothing was run: {probed.get('problem') or probed['log'] or probed['status']}\n")
    machine = probed["machine"] | {"python": platform.python_version(), "date": date.today().isoformat()}
    print(", ".join(f"{name}: {value}" for name, value in machine.items()), flush=True)
    passed = run_jobs(jobs, machine, options.result, deadline)
    if machine["is_card"]:
        print(f"Bring {options.result} home, and run: python -m scripts.card take {options.result.name}")
    else:
        print(f"This was a rehearsal: {options.result} holds no recording and no figure.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
