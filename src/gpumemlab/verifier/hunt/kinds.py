"""The kinds of program that a hunt can generate."""

from dataclasses import dataclass

from gpumemlab.errors import InputError


@dataclass(frozen=True)
class Kind:
    name: str
    usual_pass: str = ""  # its name stands for the kind too
    oldest: int = 19  # the first MLIR that reads these programs
    # Early rounds are small, to show something soon. Later ones share each start of the compiler more widely.
    first_round: int = 40


_SLOW = 10  # programs whose loops are run take far longer to verify
KINDS = (
    Kind("launches", "gpu-decompose-memrefs"),
    Kind("slots", "sroa"),
    Kind("inline-ptx", "convert-nvvm-to-llvm", oldest=22),
    Kind("nests", first_round=_SLOW),
    Kind("loops", first_round=_SLOW),
    Kind("reshapes", first_round=_SLOW),
    Kind("kernels", first_round=_SLOW),
)


def kind_of(programs: str) -> Kind:
    for kind in KINDS:
        if programs and programs in (kind.name, kind.usual_pass):
            return kind
    names = ", ".join(kind.name for kind in KINDS)
    raise InputError(
        f"there are no programs called {programs!r}; choose from {names}, and name any passes with --passes"
    )
