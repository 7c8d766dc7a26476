// pipeline: launch
func.func @masked(%in: memref<?xi32>, %out: memref<?xi32>, %n: index) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %pad = arith.constant 7 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %i = arith.muli %tx, %c4 : index
    %left = arith.subi %n, %i : index
    %mask = vector.create_mask %left : vector<4xi1>
    %pads = vector.broadcast %pad : i32 to vector<4xi32>
    %x = vector.maskedload %in[%i], %mask, %pads : memref<?xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
    %y = arith.addi %x, %pads : vector<4xi32>
    vector.transfer_write %y, %out[%i] : vector<4xi32>, memref<?xi32>
    gpu.terminator
  }
  return
}
