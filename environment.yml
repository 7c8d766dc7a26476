name: gpumemlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - mlir>=21
  - llvm-tools
  # It compiles CUDA C++ for `trace` where there is no NVRTC, as on a Mac.
  - clang
  - pip
  # pyproject.toml lists the Python packages. `python -m gpumemlab.gpu.builds` then adds the CuPy that fits.
  - pip:
      - -e .[dev]
