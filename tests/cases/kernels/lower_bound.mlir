// pipeline: parallel
// A binary search for each key, whose length depends on the data.
func.func @lower_bound(%sorted: memref<100xi32>, %keys: memref<64xi32>, %places: memref<64xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  scf.parallel (%i) = (%c0) to (%c64) step (%c1) {
    %key = memref.load %keys[%i] : memref<64xi32>
    %found:2 = scf.while (%low = %c0, %high = %c100) : (index, index) -> (index, index) {
      %open = arith.cmpi ult, %low, %high : index
      scf.condition(%open) %low, %high : index, index
    } do {
    ^bb0(%low: index, %high: index):
      %both = arith.addi %low, %high : index
      %middle = arith.shrui %both, %c1 : index
      %x = memref.load %sorted[%middle] : memref<100xi32>
      %below = arith.cmpi slt, %x, %key : i32
      %past = arith.addi %middle, %c1 : index
      %new_low = arith.select %below, %past, %low : index
      %new_high = arith.select %below, %high, %middle : index
      scf.yield %new_low, %new_high : index, index
    }
    %place = arith.index_cast %found#0 : index to i32
    memref.store %place, %places[%i] : memref<64xi32>
    scf.reduce
  }
  return
}
