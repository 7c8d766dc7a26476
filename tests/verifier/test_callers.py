"""A private function is refuted on the inputs that its callers give it, and on no others."""

import pytest

from tests.verifier.pairs import check

pytestmark = pytest.mark.needs("mlir-opt")
CALLEE = """func.func private @g(%x: i32, %m: memref<i32>) -> i32 {
  %seven = arith.constant 7 : i32
  %v = memref.load %m[] : memref<i32>
  %r = arith.subi %x, %v : i32
  return %r : i32
}
"""
CALL = "%r = func.call @g(%x, %m) : (i32, memref<i32>) -> i32"


def program(body):
    return f"""{CALLEE}func.func @f(%x: i32, %given: memref<i32>) -> i32 {{
      %seven = arith.constant 7 : i32
      %m = memref.alloca() : memref<i32>
      {body}
    }}"""


@pytest.mark.parametrize(("stored", "verdict"), [("%seven", "unknown"), ("%x", "refuted")])
def test_memory_holds_what_the_caller_stored(stored, verdict):
    text = program(f"memref.store {stored}, %m[] : memref<i32>\n{CALL}\nreturn %r : i32")
    assert check(text, "%x, %v", "%x, %seven").verdict == verdict


def test_the_counterexample_shows_the_callers_memory():
    text = program(f"memref.store %seven, %m[] : memref<i32>\n{CALL}\nreturn %r : i32")
    example = check(text, "subi", "addi").counterexample
    assert (example.expected, example.actual) == ("-7", "7")


def test_the_counterexample_meets_the_guard_of_the_call():
    text = program(f"""%large = arith.cmpi sgt, %x, %seven : i32
      %s = scf.if %large -> i32 {{ {CALL.replace("%m)", "%given)")}
        scf.yield %r : i32 }} else {{ scf.yield %x : i32 }}
      return %s : i32""")
    assert check(text, "%x, %v", "%seven, %v").counterexample.arguments[0].value == "8"
