"""Draws mutants, gets a verdict on each, and runs both sides to see whether it is true."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from traceback import format_exc
from zlib import crc32

from gpumemlab import tools
from gpumemlab.ir import GENERIC_FORM, Op, parse_module
from gpumemlab.ir.printer import print_op
from gpumemlab.verifier import compare
from gpumemlab.verifier.hunt.execution.sandbox import calls, lowering
from gpumemlab.verifier.hunt.execution.sandbox.calls import Input
from gpumemlab.verifier.hunt.execution.sandbox.oracle import Oracle, Run, difference
from gpumemlab.verifier.refute.counterexample import Counterexample
from gpumemlab.verifier.report import Report
from tests.hunt.mutation.mutations import MUTATIONS, SURROUNDINGS, mutate

SOLVER_SECONDS = 1.0
INPUTS = 10  # for each public function of a proved pair
NEARBY = range(-64, 448)  # the bytes around a counterexample's pointers that are handed to the oracle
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

    def add(self, other: "Tally") -> None:
        self.verdicts += other.verdicts
        self.executed += other.executed
        self.confirmed += other.confirmed
        self.disagreements += other.disagreements
        self.distinct |= other.distinct


def read(tool: tools.Tool, texts: Sequence[str], *flags: str) -> list[Op | None]:
    """Each text as mlir-opt prints it, or None if it is not valid."""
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


def verdict_on(pair: Pair) -> Report:
    return compare(pair.before, pair.after, target=calls.TARGET, major=22, timeout=SOLVER_SECONDS)


def check(
    pairs: Sequence[Pair],
    oracle: Oracle,
    dice: Random,
    tally: Tally,
    judge: Callable[[Pair], Report] = verdict_on,
) -> None:
    trials = []
    for pair in pairs:
        try:
            report = judge(pair)
        except Exception:
            tally.disagreements.append(f"the verifier crashed\n{format_exc()}{pair}")
            continue
        tally.distinct.add(crc32(repr((pair.before.structure, pair.after.structure)).encode()))
        tally.verdicts[str(report.verdict)] += 1
        if lowering.can_run(pair.before) and lowering.can_run(pair.after):
            trials.append((pair, report, list(_inputs(pair, report, dice))))
    jobs = [
        (side, *each) for pair, _, inputs in trials for each in inputs for side in (pair.before, pair.after)
    ]
    runs = iter(oracle.run(jobs))
    for pair, report, inputs in trials:
        seen = [(next(runs), next(runs), given) for _, given in inputs]
        if seen and all(before and after for before, after, _ in seen):
            verdict = str(report.verdict)
            confirmed, objection = _on_refutation(*seen[0]) if verdict == "refuted" else _on_proof(seen)
            tally.executed[verdict] += 1
            tally.confirmed[verdict] += confirmed
            tally.disagreements += [f"{verdict}, but {objection}\n{report!r}\n{pair}"] if objection else []


def _inputs(pair: Pair, report: Report, dice: Random) -> Iterator[tuple[str, Input]]:
    """An `unknown` claims nothing, so it is not run."""
    old, new = (
        {op.symbol: op for op in side.children if op.name.endswith(".func") and op.regions[0]}
        for side in (pair.before, pair.after)
    )
    if report.verdict == "refuted":
        function = next(each for each in report.functions if each.counterexample)
        if function.name in new and (given := _input_of(function.counterexample)):
            yield function.name, given
    elif report.verdict != "unknown":
        # An affine expression must not overflow, and lowering keeps no trace of that promise.
        affine = any(
            op.name in ("affine.apply", "affine.min", "affine.max", "affine.if")
            for side in (pair.before, pair.after)
            for op in side.walk()
        )
        for name, function in old.items():
            linkage = function.attributes.get("sym_visibility", "") + function.attributes.get("linkage", "")
            if name in new and "private" not in linkage and "internal" not in linkage:
                yield from (
                    (name, calls.draw(function, dice, wild=n % 2 and not affine)) for n in range(INPUTS)
                )


def _input_of(example: Counterexample) -> Input | None:
    given, leaves = example.runs[0].given, []

    def add(value: object) -> None:
        if isinstance(value, tuple):
            for member in value:
                add(member)
        else:
            leaves.extend(
                term.value
                for term in ((value.base, *value.fields) if hasattr(value, "base") else [value.bits])
            )

    add(tuple(given.arguments))
    if None in leaves:
        return None
    pointers = {leaf for leaf in leaves if calls.WINDOW // 2 <= leaf < 2**60}
    places = {*given.cells, *(pointer + step for pointer in pointers for step in NEARBY)}
    return Input(leaves, cells={place: given.byte(place) for place in places})


def _on_proof(seen: Sequence[tuple[Run, Run, Input]]) -> tuple[bool, str | None]:
    clean = [each for each in seen if each[0].is_clean and each[1].ending != "unfinished"]
    found = (f"{how}, on {[hex(n) for n in each[2].leaves]}" for each in clean if (how := difference(*each)))
    objection = next(found, None)
    return bool(clean) and not objection, objection


def _on_refutation(before: Run, after: Run, given: Input) -> tuple[bool, str | None]:
    if before.ending == "undefined" and not before.doubtful:
        return False, "BEFORE is undefined on that input"
    if before.is_clean and difference(before, after, given):
        return True, None
    alike = before.is_clean and after.is_clean and after.written <= before.written
    hidden = any(run.racy or run.scheduled for run in (before, after))
    return False, "both sides run alike on that input" if alike and not hidden else None
