"""docs/findings.md says what the installed compilers really do."""

import re
from pathlib import Path

import numpy as np
import pytest

from gpumemlab import tools, trace, verify
from gpumemlab.tools.compile import llvm_dialect_to_ptx, mlir_opt
from gpumemlab.verifier.compiler import Compiler, pass_list
from gpumemlab.verifier.hunt.grammars.slots import LAYOUT_SPEC
from gpumemlab.verifier.reproducer import confirm, reproducer

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "tests" / "findings"
VERSIONS = (19, 21, 22)
# Executing takes most of the time. Other sections' faults are refuted on each version, and executed on 22.
EXECUTED_ON_EVERY_VERSION = ("Wrong code in views, allocas and inline PTX", "Layout mismatches")
TO_PTX = ["mlir-translate", "llc"]
HELPERS = {"executed": ["mlir-runner"], "llc's output": TO_PTX, "traced": TO_PTX}
VERSIONS_WITH_PASS = {
    "convert-nvvm-to-llvm": (22,),
    "flatten-memref": (21, 22),
    "optimize-allocation-liveness": (21, 22),
}


def rows():
    section = ""
    for line in (ROOT / "docs" / "findings.md").read_text(encoding="utf-8").splitlines():
        section = line.removeprefix("## ") if line.startswith("## ") else section
        if line.startswith("| `"):
            pass_name, _, versions, links, evidence = (cell.strip(" `") for cell in line.split("|")[1:6])
            for link in re.findall(r"\]\((.*?)\)", links):
                yield section, pass_name, [*map(int, versions.split(","))], ROOT / "docs" / link, evidence


def cases():
    for section, pass_name, versions, path, evidence in rows():
        for version in VERSIONS_WITH_PASS.get(pass_name, VERSIONS):
            helpers = HELPERS.get(evidence, [])
            marks = [pytest.mark.needs(*(f"{name}-{version}" for name in ["mlir-opt", *helpers]))]
            marks += [pytest.mark.thorough] * (version != max(versions))
            arguments = section, pass_name, path, evidence, version, version in versions
            yield pytest.param(*arguments, marks=marks, id=f"{path.stem}-{version}")


def traced(text, passes, version, values):
    """What @f returns when a kernel calls it, and the faults."""
    types = re.findall(r": ([^,)]+)", re.search(r"@f\((.*)\) ->", text)[1])
    kernel = f"""llvm.func @k(%out: !llvm.ptr, {", ".join(f"%a{n}: {each}" for n, each in enumerate(types))})
        attributes {{nvvm.kernel}} {{
      %r = llvm.call @f({", ".join(f"%a{n}" for n in range(len(types)))}) : ({", ".join(types)}) -> i32
      llvm.store %r, %out : i32, !llvm.ptr
      llvm.return
    }}"""
    ptx = llvm_dialect_to_ptx(mlir_opt(text + kernel, *passes, mlir=version).checked().stdout, version)
    out = np.zeros(1, np.int32)
    faults = trace(ptx.checked().stdout, 1, 1, (out, *values)).faults
    return out.item(), [fault.kind for fault in faults]


def traced_kernel(lowered, version, threads):
    """What each thread of the one kernel in a gpu.module stores, and the faults."""
    inside, out = "\n".join(lowered.strip().splitlines()[2:-2]), np.zeros(threads, np.int32)
    faults = trace(llvm_dialect_to_ptx(inside, version).checked().stdout, 1, threads, (out,)).faults
    return out.tolist(), [fault.kind for fault in faults]


def check_by_tracing(text, lowered, pass_name, version):
    if found := re.search(r"// TRACED: f\((.*)\) gives (\S+), not (\S+)", text):
        assert found[2] != found[3]
        assert traced(text, [pass_name], version, map(int, found[1].split(","))) == (int(found[2]), [])
    elif "// TRACED: each of 16 threads keeps its own value" in text:
        assert traced_kernel(lowered, version, 16) == ([*range(16)], [])
    elif "// TRACED: 96 threads race" in text:
        assert traced_kernel(lowered, version, 96)[1] == ["race"]
    else:
        assert "// TRACED: f(a pointer to byte 1) is misaligned" in text
        odd = [np.arange(8, dtype=np.uint8)[1:]]
        assert traced(text, [], version, odd) == (0x04030201, [])
        assert traced(text, [pass_name], version, odd)[1] == ["misaligned"]


def test_every_reproducer_is_listed_once():
    assert sorted(path.resolve() for *_, path, _ in rows()) == sorted(FOLDER.resolve().glob("*.mlir"))
    assert all(set(versions) <= set(VERSIONS) for _, _, versions, _, _ in rows())


@pytest.mark.parametrize(("section", "pass_name", "path", "evidence", "version", "listed"), list(cases()))
def test_a_fault_shows_in_the_listed_versions_only(section, pass_name, path, evidence, version, listed):
    text = path.read_text(encoding="utf-8")
    passes = pass_list(re.match(rf"// RUN: mlir-opt (--{pass_name}(=.*)?) %s\n", text)[1])
    if evidence == "a race" and listed:
        assert verify(text, passes=passes, mlir=version, no_alias=True).counterexample.kind == "race"
    if evidence == "executed":
        function = verify(text, passes=passes, mlir=version, no_alias=True).functions[0]
        otherwise = "compiler-failed" if f"\n// FAILS ON: {version}\n" in text else "proved"
        otherwise = "unchanged" if re.search(rf"\n// UNCHANGED ON: .*{version}", text) else otherwise
        assert function.verdict == ("refuted" if listed else otherwise)
        if listed and (version == 22 or section in EXECUTED_ON_EVERY_VERSION):
            assert confirm(reproducer(function), version).status == "confirmed"
        return
    assert tools.run("mlir-opt", [], text, version=version).failure is None
    output = Compiler(version).apply(passes, text, ["--mlir-print-local-scope"])
    assert not output.failure or section == "Crashes and invalid output"
    if evidence in ("llc's output", "traced"):
        verdict = verify(text, passes=pass_name, mlir=version).verdict
        assert verdict == "refuted" or (verdict == "unknown" and "\n// MAY BE UNKNOWN\n" in text)
    if evidence == "traced":
        return check_by_tracing(text, output.stdout, pass_name, version)
    if evidence == "llc's output":
        output = llvm_dialect_to_ptx(output.stdout, version)
    else:
        assert evidence in ("mlir-opt's output", "a race")
    pattern = re.search(r"^// SHOWS: (.*)", text, re.MULTILINE)[1]
    assert bool(re.search(pattern, output.stdout + (output.failure or ""))) == listed


@pytest.mark.needs("mlir-opt-22")
def test_a_layout_spec_cures_the_layout_mismatches_and_nothing_else():
    for section, pass_name, _, path, evidence in rows():
        if pass_name == "sroa" and evidence == "executed":
            generic = tools.run("mlir-opt", [], path.read_text(encoding="utf-8"), version=22).stdout
            stated = re.sub(
                r"^module.*", f"module attributes {{{LAYOUT_SPEC}}} {{", generic, flags=re.MULTILINE
            )
            cured = verify(stated, passes="sroa", mlir=22).verdict != "refuted"
            assert cured == (section == "Layout mismatches"), path.name


@pytest.mark.parametrize(
    "version", [pytest.param(major, marks=pytest.mark.needs(f"mlir-opt-{major}")) for major in VERSIONS]
)
def test_folding_a_subview_puts_an_index_on_the_wrong_axis(version):
    text = """!whole = memref<1x2x1xi32, strided<[?, ?, ?]>>
    !part = memref<1x2xi32, strided<[?, ?]>>
    func.func @f(%m: !whole, %value: i32, %i: index) {
      %c0 = arith.constant 0 : index
      %part = memref.subview %m[0, 0, 0] [1, 2, 1] [1, 1, 1] : !whole to !part
      memref.store %value, %part[%c0, %i] : !part
      return
    }"""
    assert "%arg0[%c0, %c0, %arg2]" in mlir_opt(text, "fold-memref-alias-ops", mlir=version).stdout
    assert verify(text, passes="fold-memref-alias-ops", mlir=version).verdict == "refuted"
