// RUN: mlir-opt --scf-for-loop-range-folding %s
func.func @f() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %minus = arith.constant -1 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%last = %c2) -> index {
    %negated = arith.muli %i, %minus : index
    scf.yield %negated : index
  }
  return %r : index
}
