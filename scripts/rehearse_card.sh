#!/bin/sh
# Runs the card's archive on the stand-in, in a venv with only what a borrowed machine must have.
# The GPU tests are only imported, since `make test-stand-in` runs them. With --full they run here too.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python -m scripts.card pack "$scratch/card.pyz"
python -m pip list --format=freeze >"$scratch/versions"
python -m venv "$scratch/bare"
"$scratch/bare/bin/python" -m pip install --quiet --constraint "$scratch/versions" \
  cupy-cuda13x 'cuda-toolkit[cudart,nvrtc]' numpy sympy matplotlib hypothesis pytest

[ "${1:-}" = --full ] || export PYTEST_ADDOPTS=--collect-only
PYTHONPATH='' GPUMEMLAB_PATH='' "$scratch/bare/bin/python" -m tests.stand_in \
  python "$scratch/card.pyz" "$scratch/result.json"

python - "$scratch/result.json" <<'END'
import json, pathlib, sys
from gpumemlab.errors import InputError
from scripts.card.take import read_result

path = pathlib.Path(sys.argv[1])
left_out = [job["name"] for job in json.loads(path.read_bytes())["jobs"] if job["status"] != "passed"]
# That file's GPU test needs MLIR, which the card's machine need not have.
assert left_out == ["tests/cli/test_verify.py"], f"these did not run with so few packages: {left_out}"
try:
    read_result(path)
except InputError as refusal:
    print(f"Refused, as it must be: {refusal}")
else:
    sys.exit("The stand-in's result would have been taken in.")
END
