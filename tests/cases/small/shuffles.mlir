// pipeline: launch
func.func @shuffles(%in: memref<32xi32>, %out: memref<32xi32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %width = arith.constant 32 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %x = memref.load %in[%tx] : memref<32xi32>
    %across, %ok = gpu.shuffle xor %x, %two, %width : i32
    %below, %has_below = gpu.shuffle up %x, %one, %width : i32
    %above, %has_above = gpu.shuffle down %across, %two, %width : i32
    %third, %found = gpu.shuffle idx %x, %two, %width : i32
    %left = arith.select %has_below, %below, %third : i32
    %right = arith.select %has_above, %above, %x : i32
    %y = arith.subi %left, %right : i32
    %lane = gpu.lane_id
    memref.store %y, %out[%lane] : memref<32xi32>
    gpu.terminator
  }
  return
}
