"""IR that a real front end made, with its attributes, globals and habits."""

from pathlib import Path

import pytest

from gpumemlab import tools, verify

CLANG = "-x c - -o - -S -emit-llvm -O0 -Xclang -disable-O0-optnone --target=x86_64-linux-gnu"


@pytest.mark.needs("clang-22", "mlir-translate-22", "mlir-opt-22")
def test_struct_code_is_proved_except_where_the_passes_are_wrong():
    source = Path(__file__).with_name("from_clang.c").read_text(encoding="utf-8")
    llvm = tools.run("clang", CLANG.split(), source, version=22).checked().stdout
    mlir = tools.run("mlir-translate", ["--import-llvm"], llvm, version=22).checked().stdout
    report = verify(mlir, passes="canonicalize,sroa,mem2reg", mlir=22)
    wrong = {
        each.name: (each.verdict, each.first_bad_pass)
        for each in report.functions
        if each.verdict != "proved"
    }
    assert len(report.functions) == 15
    assert wrong == {
        "swap_padded": ("refuted", "sroa"),
        "unaligned": ("refuted", "mem2reg"),
        "packed_field": ("refuted", "mem2reg"),
    }
