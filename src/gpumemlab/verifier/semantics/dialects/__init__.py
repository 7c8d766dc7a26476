"""What each op means. Importing this package registers the meanings with the executor."""

from gpumemlab.verifier.semantics.dialects import (
    affine,
    control,
    floats,
    functions,
    gpu,
    integers,
    llvm,
    memref,
    opaque,
    ptx,
)

__all__ = ["affine", "control", "floats", "functions", "gpu", "integers", "llvm", "memref", "opaque", "ptx"]
