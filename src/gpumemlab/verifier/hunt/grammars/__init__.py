"""The passes that can be hunted, and the programs that each is given."""

from collections.abc import Callable

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from gpumemlab.verifier.hunt.grammars import inline_ptx, launches, slots
from gpumemlab.verifier.hunt.grammars.draws import DICE, Dice
from gpumemlab.verifier.hunt.specimen import Specimen

GRAMMARS: dict[str, Callable[[Dice], Specimen]] = {
    "gpu-decompose-memrefs": launches.draw_program,
    "sroa": slots.draw_program,
    "convert-nvvm-to-llvm": inline_ptx.draw_program,
}


def generate(pass_name: str, count: int, key: str) -> list[Specimen]:
    """Up to `count` different programs, all well defined. The same key gives the same programs."""
    found: dict[str, Specimen] = {}

    @seed(key)
    @settings(
        settings.get_profile("default"),
        max_examples=count,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given(DICE.map(GRAMMARS[pass_name]).filter(lambda program: program.is_defined))
    def collect(program: Specimen) -> None:
        found.setdefault(program.text, program)

    collect()
    return list(found.values())
