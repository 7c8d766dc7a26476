// RUN: mlir-opt --canonicalize %s
func.func @f(%x: index) -> index {
  %narrow = arith.index_cast %x : index to i32
  %back = arith.index_cast %narrow : i32 to index
  return %back : index
}
