"""Faults planted in right outputs: none that changes behaviour is proved.

Whether one does is settled without the verifier: by construction, or by running both sides on mlir-runner.
"""

import random
import re
from collections import Counter

import pytest

from gpumemlab import tools
from gpumemlab.ir import parse_module
from gpumemlab.verifier import compare, reproducer
from gpumemlab.verifier.compiler import PRINTING, Compiler
from gpumemlab.verifier.pairing import real_target
from gpumemlab.verifier.refute.concrete import run_concretely
from gpumemlab.verifier.refute.inputs import Input
from gpumemlab.verifier.refute.schedule import Schedule
from gpumemlab.verifier.semantics.memory import buffer_address
from gpumemlab.verifier.semantics.parameters import parameters
from gpumemlab.verifier.semantics.program import Program
from gpumemlab.verifier.semantics.symbol_table import SymbolTable
from gpumemlab.verifier.smt.clock import Clock
from gpumemlab.verifier.source import File
from tests.verifier.pairs import kernel, llvm_function

pytestmark = pytest.mark.needs("mlir-opt-22", "mlir-runner-22")

VIEW, TILE = "memref<?x?xi32, strided<[?, ?], offset: ?>>", "memref<8xi32, #gpu.address_space<workgroup>>"
RECORD = "!llvm.struct<(i32, array<2 x i16>, i32)>"
COPY = '"llvm.intr.memcpy"({}, {}, %n) <{{isVolatile = false}}> : (!llvm.ptr, !llvm.ptr, i32) -> ()'
PROGRAMS = {
    "rows": (
        "gpu-decompose-memrefs",
        kernel(
            f"%a: {VIEW}, %b: memref<?x?xi32>, %n: index",
            f"""scf.for %j = %c0 to %n step %c1 {{
              %v = memref.load %a[%tx, %j] : {VIEW}
              %old = memref.load %b[%j, %tx] : memref<?x?xi32>
              memref.store %old, %a[%tx, %j] : {VIEW}
              %w = arith.subi %v, %old : i32
              memref.store %w, %b[%j, %tx] : memref<?x?xi32>
            }}""",
            threads="%c3",
        ),
    ),
    "tile": (
        "gpu-decompose-memrefs",
        kernel(
            "%a: memref<?x?xi32>",
            f"""%v = memref.load %a[%tx, %c1] : memref<?x?xi32>
            memref.store %v, %tile[%tx] : {TILE}
            gpu.barrier
            %k = arith.subi %c7, %tx : index
            %w = memref.load %tile[%k] : {TILE}
            memref.store %w, %a[%tx, %c2] : memref<?x?xi32>""",
            attributions=f"workgroup(%tile: {TILE})",
        ),
    ),
    "record": (
        "sroa",
        llvm_function(
            "(%to: !llvm.ptr, %from: !llvm.ptr, %x: i32, %y: i32) -> i32",
            f"""%n = llvm.mlir.constant(12 : i32) : i32
            %s = llvm.alloca %one x {RECORD} : (i32) -> !llvm.ptr
            {COPY.format("%s", "%from")}
            %p = llvm.getelementptr %s[0, 2] : (!llvm.ptr) -> !llvm.ptr, {RECORD}
            %old = llvm.load %p : !llvm.ptr -> i32
            llvm.store %x, %p : i32, !llvm.ptr
            {COPY.format("%to", "%s")}
            %r = llvm.sub %old, %y : i32
            llvm.return %r : i32""",
        ),
    ),
}


def replacements(pattern, change):
    def plant(text):
        return [text[: m.start()] + change(m) + text[m.end() :] for m in re.finditer(pattern, text, re.M)]

    return plant


def other_operands(text):
    """Each operand of each op in turn becomes each value that the op before it uses."""
    uses = list(re.finditer(r'"\((%[^)]*)\)', text))
    return [
        text[: use.start(1) + old.start()] + new + text[use.start(1) + old.end() :]
        for earlier, use in zip(uses, uses[1:], strict=False)  # noqa: RUF007
        for old in re.finditer(r"%[\w#]+", use[1])
        for new in earlier[1].split(", ")
        if new != old[0]
    ]


ACCESS = r'^.*"(?:memref\.(?:load|store)|llvm\.(?:load|store|intr\.memcpy))".*\n'
FAULTS = {
    "stride": replacements(r"(s\d) \* (s\d)", lambda m: f"{m[1]} * ({m[2]} + 1)"),
    "offset": replacements(
        r"-> \((?=s\d)|(?<=array<i32: 0, )\d", lambda m: "0" if m[0].isdigit() else "-> (1 + "
    ),
    "operand": other_operands,
    "width": replacements(
        r"(?<=value = )4(?= : i32)|(?<=elem_type = )i32", lambda m: "2" if m[0] == "4" else "i16"
    ),
    "order": replacements(rf"({ACCESS})((?:.*\n)*?{ACCESS})", lambda m: m[2] + m[1]),
    "dropped store": replacements(r'^.*"(?:\w+\.store|llvm\.intr\.memcpy)".*\n', lambda m: ""),
    "dropped barrier": replacements(r'^.*"gpu\.barrier".*\n', lambda m: ""),
}
ALWAYS_WRONG = {"stride", "dropped store", "dropped barrier"}


def mutants():
    generator, compiler = random.Random(0), Compiler(22)
    for name, (passes, text) in PROGRAMS.items():
        (before,) = compiler.read(File.of(text))
        right = compiler.apply([passes], text).stdout
        assert compare(before, right, major=22).verdict == "proved"
        for fault, plant in FAULTS.items():
            planted = sorted(set(plant(right)) - {right})
            chosen = generator.sample(planted, min(len(planted), 24 if fault == "operand" else 4))
            # One run checks them all; a section that is not valid IR comes back empty.
            output = tools.run(
                "mlir-opt", [*PRINTING, "--split-input-file"], "// -----\n".join(chosen), version=22
            )
            for after in output.stdout.split("// -----\n") if chosen else ():
                if after.strip():
                    yield name, fault, before, parse_module(after)


def runs_differently(before, after):
    """On one input with roomy shapes and numbers that are all different."""
    tables = map(SymbolTable, (before, after))
    programs = [
        Program(next(iter(each.entries.values())), each, real_target("nvptx64"), 22) for each in tables
    ]
    usual = {"size": 9, "stride": 11, "offset": 5, "integer": 2}
    numbers = {
        each.symbol.data: buffer_address(each.argument)
        if each.role == "address"
        else usual[each.role] + index
        for index, each in enumerate(parameters(programs[0]))
    }
    numbers |= {"arg.0.stride0": 400} if "arg.0.stride0" in numbers else {}
    given = Input(programs[0], numbers)
    first = run_concretely(programs[0], given, Clock(20), Schedule())
    second = run_concretely(programs[1], given, Clock(20), Schedule(), first)
    assert not first.ending.violation
    return reproducer.confirm(reproducer.pair_reproducer((before, after), (first, second)), 22).status


def test_no_planted_fault_that_changes_behaviour_is_proved():
    tally = Counter()
    for name, fault, before, after in mutants():
        report = compare(before, after, major=22, timeout=2)
        tally[fault, report.verdict] += 1
        if report.verdict == "proved":
            assert fault not in ALWAYS_WRONG, (name, fault)
            assert runs_differently(before, after) == "not confirmed", (name, fault)
    print(sorted(tally.items()))
    assert {fault for fault, verdict in tally if verdict == "refuted"} == set(FAULTS)
