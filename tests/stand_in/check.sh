#!/bin/sh
# Everything that needs a device, on the stand-in. tests/gpu/test_benchmarks.py runs the benchmarks.
set -eu
cd "$(dirname "$0")/../.."

on_the_stand_in() {
  python -m tests.stand_in python -m pytest --numprocesses=auto --maxprocesses=4 "$@"
}

on_the_stand_in -m gpu tests
# A GPU cell needs the cells above it. Their outputs are compared by `make test`, so here only errors count.
on_the_stand_in --dist=loadfile --nbval-lax --nbval-current-env $(grep -l '"%%gpu' notebooks/*.ipynb)
