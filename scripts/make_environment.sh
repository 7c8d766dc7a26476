#!/bin/sh
# Builds the environment in the folder $1: from environment.yml where conda or a relative exists, else a venv.
# Then it adds the build of CuPy that fits the driver and the card.
set -eu
prefix=$1
if [ -e "$prefix" ] && [ ! -e "$prefix/conda-meta" ] && [ ! -e "$prefix/pyvenv.cfg" ]; then
  echo "$prefix exists and is not an environment. Move it away, and try again." >&2
  exit 1
fi
rm -rf "$prefix"

# The installers are often shell functions, which make cannot see; they export these variables instead.
for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
  if [ -n "$tool" ] && command -v "$tool" >/dev/null; then
    "$tool" env create --yes --quiet --prefix "$PWD/$prefix" --file environment.yml
    exec "$prefix/bin/python" -m gpumemlab.gpu.builds
  fi
done

for python in python3 python3.13 python3.12 python3.11; do
  if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    echo "No conda here, so this is a plain venv: compilers that are not installed will be replayed."
    "$python" -m venv "$prefix"
    "$prefix/bin/python" -m pip install --quiet --editable '.[dev]'
    exec "$prefix/bin/python" -m gpumemlab.gpu.builds
  fi
done
echo "gpumemlab needs Python 3.11 or newer, or one of micromamba, mamba and conda." >&2
exit 1
