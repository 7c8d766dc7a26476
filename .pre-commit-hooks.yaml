- id: gpumemlab-lint
  name: gpumemlab lint
  description: Checks inline PTX in CUDA, C++ and Python files.
  entry: gpumemlab lint
  language: python
  types_or: [cuda, c, c++, python]
