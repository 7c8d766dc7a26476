"""Takes in a result file: recordings of the GPU cells, and the figures that the docs quote."""

import json
from pathlib import Path

from gpumemlab.course import gpu_recordings
from gpumemlab.errors import InputError
from gpumemlab.gpu.probe import STAND_IN
from scripts.card import ROOT, file_digest

FIGURES = ROOT / "docs" / "measured"


def read_result(path):
    try:
        result = json.loads(path.read_bytes())
        machine, _ = result["machine"], result["jobs"]
        from_a_card = machine["is_card"] is True and machine["card"] != STAND_IN
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{path} is not a whole result file of card.pyz") from None
    if not from_a_card:
        raise InputError(f"{path} comes from {machine['card']!r}, which is not a card. Nothing was taken.")
    return result


def take(result, cells):
    """Each job is taken or refused by itself. Returns 0 if all were taken, and none failed or missed."""
    machine, keys, refused = result["machine"], {cell.key for cell in cells}, set()
    for job in result["jobs"]:
        if reason := _refusal(job, keys):
            refused.add(job["name"])
            print(f"{job['name']}: REFUSED, {reason}")
            continue
        print(f"{job['name']}: taken, {job.get('summary', job['status'])}")
        if job["kind"] == "cell":
            _save_recording(job, machine)
        elif job["kind"] == "benchmark":
            command = f"$ python {' '.join(job['command'])}"
            _save_figure(Path(job["command"][0]).stem, machine, [command, job["output"].rstrip()])
    tests = [job for job in result["jobs"] if job["kind"] == "tests"]
    if any(job["name"] not in refused for job in tests):
        lines = [line for job in tests for line in _summary(job, job["name"] in refused)]
        _save_figure("tests", machine, ["$ pytest -m gpu", *lines])
    for path in gpu_recordings.FOLDER.glob("*.json"):
        if path.stem not in keys:
            path.unlink()
    if unrecorded := [cell.name for cell in cells if not gpu_recordings.replay(cell.key)]:
        print(f"Still without a recording: {', '.join(unrecorded)}")
    print("Run `make notebooks` to save the recordings in the notebooks' outputs.")
    return int(bool(refused) or any(job["status"] in ("failed", "missed") for job in result["jobs"]))


def _refusal(job, keys):
    if job["status"] in ("crashed", "out of time", "not started"):
        return f"{job['status']}; the result file has its log"
    if job["kind"] == "cell":
        if job["key"] not in keys:
            return "stale: the cell or its inputs have changed"
        return None if gpu_recordings.has_current_kernels(job) else "stale: a kernel of the cell has changed"
    changed = [
        name
        for name, digest in job["files"].items()
        if not (ROOT / name).is_file() or file_digest(ROOT / name) != digest
    ]
    return f"stale: {', '.join(changed)} changed" if changed else None


def _summary(job, refused):
    if refused:
        return [f"{job['file']}: no result ({'stale' if 'files' in job else job['status']})"]
    return [f"{job['file']}: {job['summary']}", *(f"  {note}" for note in job["notes"])]


def _save_recording(job, machine):
    recording = {name: machine[name] for name in ("card", "driver", "date")}
    recording |= {"cell": job["source"].split("\n"), "kernels": job["kernels"], "outputs": job["outputs"]}
    _write(gpu_recordings.FOLDER / f"{job['key']}.json", json.dumps(recording, indent=1))


def _save_figure(name, machine, lines):
    heading = "{card}, driver {driver}, CuPy {cupy}, NVRTC {nvrtc}, Python {python}, {date}".format(**machine)
    _write(FIGURES / f"{name}.txt", "\n".join([heading, "", *lines]))


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n", encoding="utf-8")
