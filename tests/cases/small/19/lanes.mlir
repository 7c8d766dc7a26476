// pipeline: convert-vector-to-llvm
// Ops that MLIR 22 no longer has.
func.func @lanes(%v: vector<4xi32>, %x: i32, %i: index) -> (vector<4xi32>, vector<4xi32>) {
  %same = vector.splat %x : vector<4xi32>
  %lane = vector.extractelement %v[%i : index] : vector<4xi32>
  %mixed = vector.insertelement %lane, %same[%i : index] : vector<4xi32>
  %steps = llvm.intr.experimental.stepvector : vector<4xi32>
  return %mixed, %steps : vector<4xi32>, vector<4xi32>
}
