"""Draws mutants, gets a verdict on each, and runs both sides to see whether it is true."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from traceback import format_exc
from zlib import crc32

from gpumemlab import tools
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.verifier import compare
from gpumemlab.verifier.hunt.execution.sandbox import calls
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle
from gpumemlab.verifier.report import Report
from tests.hunt.mutation.claims import INPUTS, Claim, hold
from tests.hunt.mutation.mutations import MUTATIONS, SLIPS, SURROUNDINGS, mutate

SOLVER_SECONDS = 1.0
FULL_SIZE_INPUTS = 3  # a run of a kernel at its real size takes a tenth of a second
_MARKER = "// -----\n"


@dataclass(frozen=True)
class Pair:
    origin: str
    before: Op
    after: Op

    def __str__(self) -> str:
        return f"{self.origin}\n// BEFORE\n{print_op(self.before)}// AFTER\n{print_op(self.after)}"


@dataclass
class Tally:
    verdicts: Counter[str] = field(default_factory=Counter)
    executed: Counter[str] = field(default_factory=Counter)  # both sides ran
    confirmed: Counter[str] = field(default_factory=Counter)  # and the runs bear the verdict out
    disagreements: list[str] = field(default_factory=list)
    distinct: set[int] = field(default_factory=set)  # a checksum of each pair
    ops: set[str] = field(default_factory=set)  # those that ran where a verdict was borne out

    def add(self, other: "Tally") -> None:
        self.verdicts += other.verdicts
        self.executed += other.executed
        self.confirmed += other.confirmed
        self.disagreements += other.disagreements
        self.distinct |= other.distinct
        self.ops |= other.ops


def read(tool: tools.Tool, texts: Sequence[str], *flags: str) -> list[Op | None]:
    """Each text as mlir-opt prints it, or None if it is not valid."""
    if not texts:
        return []
    common = ("--split-input-file", "--allow-unregistered-dialect", "--mlir-disable-threading", *GENERIC_FORM)
    sections = tools.execute(
        tool, [*common, *flags], _MARKER.join(f"{text}\n" for text in texts)
    ).stdout.split(_MARKER)
    if len(sections) == len(texts):
        return [parse_module(section) if section.strip() else None for section in sections]
    half = len(texts) // 2  # one of them made it crash
    return read(tool, texts[:half], *flags) + read(tool, texts[half:], *flags) if half else [None]


def mutants(tool: tools.Tool, seeds: Sequence[Pair], dice: Random) -> list[Pair]:
    """At most one valid mutant of each seed. Half of them pit one side against itself."""
    drafts = []
    for seed in seeds:
        sides, steps = [seed.before, seed.after], []
        if dice.random() < 0.5:
            sides, steps = [dice.choice(sides)] * 2, ["one side twice"]
        if dice.random() < 0.3:
            setting, key = dice.choice(SURROUNDINGS), dice.random()
            if all(moved := [mutate(side, setting, Random(key)) for side in sides]):
                sides, steps = moved, [*steps, f"{setting.__name__} on both"]
        at = dice.randrange(2)
        for mutation in dice.sample(MUTATIONS, len(MUTATIONS)):
            if changed := mutate(sides[at], mutation, dice):
                sides[at] = changed
                drafts.append(
                    (
                        ", ".join([seed.origin, *steps, f"{mutation.__name__} in {('BEFORE', 'AFTER')[at]}"]),
                        sides,
                    )
                )
                break
    known = {side for seed in seeds for side in (seed.before, seed.after)}
    fresh = [side for _, sides in drafts for side in sides if side not in known]
    valid = dict(zip(fresh, read(tool, list(map(print_op, fresh))), strict=True))
    pairs = (Pair(origin, *(valid.get(side, side) for side in sides)) for origin, sides in drafts)
    return [
        pair for pair in pairs if pair.before and pair.after and pair.before.structure != pair.after.structure
    ]


def planted(tool: tools.Tool, seeds: Sequence[Pair], dice: Random) -> list[Pair]:
    """At most one valid fault in the AFTER of each seed, of a kind that a lowering might make."""
    drafts = []
    for seed in seeds:
        for mutation in dice.sample(SLIPS, len(SLIPS)):
            if changed := mutate(seed.after, mutation, dice):
                drafts.append((seed, f"{seed.origin}, {mutation.__name__} in AFTER", print_op(changed)))
                break
    valid = zip(drafts, read(tool, [text for _, _, text in drafts]), strict=True)
    return [
        Pair(origin, seed.before, after)
        for (seed, origin, _), after in valid
        if after and after.structure != seed.after.structure
    ]


def verdict_on(pair: Pair, seconds: float = SOLVER_SECONDS, major: int = 22) -> Report:
    return compare(pair.before, pair.after, target=calls.TARGET, major=major, timeout=seconds)


def check(
    pairs: Sequence[Pair],
    oracle: Oracle,
    dice: Random,
    tally: Tally,
    judge: Callable[[Pair], Report] = verdict_on,
    inputs: int = INPUTS,
) -> None:
    judged = []
    for pair in pairs:
        try:
            judged.append((pair, Claim(pair.before, pair.after, judge(pair), inputs=inputs)))
        except Exception:
            tally.disagreements.append(f"the verifier crashed\n{format_exc()}{pair}")
    for (pair, claim), finding in zip(
        judged, hold([claim for _, claim in judged], oracle, dice), strict=True
    ):
        verdict = str(claim.report.verdict)
        tally.distinct.add(crc32(repr((pair.before.structure, pair.after.structure)).encode()))
        tally.verdicts[verdict] += 1
        if finding:
            tally.executed[verdict] += 1
            tally.confirmed[verdict] += finding.confirmed
            tally.ops |= finding.ops
            if finding.objection:
                where = f", on {finding.given}" if finding.given else ""
                tally.disagreements.append(
                    f"{verdict}, but {finding.objection}{where}\n{claim.report!r}\n{pair}"
                )
