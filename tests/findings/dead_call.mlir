// RUN: mlir-opt --remove-dead-values %s
// SHOWS: null operand found
func.func @f() {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 0 {
    func.call @print(%c0) : (index) -> ()
  }
  return
}
func.func @print(%i: index) {
  vector.print %i : index
  return
}
