"""The grammar of each kind of program."""

from collections.abc import Callable

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from gpumemlab.verifier.hunt.grammars import inline_ptx, kernels, launches, loops, nests, reshapes, slots
from gpumemlab.verifier.hunt.grammars.draws import DICE, Dice
from gpumemlab.verifier.hunt.kinds import kind_of
from gpumemlab.verifier.hunt.specimen import Specimen

GRAMMARS: dict[str, Callable[[Dice], Specimen]] = {
    "launches": launches.draw_program,
    "slots": slots.draw_program,
    "inline-ptx": inline_ptx.draw_program,
    "nests": nests.Nests.program,
    "loops": loops.Loops.program,
    "reshapes": reshapes.draw_program,
    "kernels": kernels.Kernels.program,
}


def generate(programs: str, count: int, key: str) -> list[Specimen]:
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
    @given(DICE.map(GRAMMARS[kind_of(programs).name]).filter(lambda program: program.is_defined))
    def collect(program: Specimen) -> None:
        found.setdefault(program.text, program)

    collect()
    return list(found.values())
