// pipeline: launch
memref.global "private" constant @table : memref<4xi32> = dense<[3, 1, 4, 15]>
memref.global @calls : memref<i32> = dense<0>
func.func @temporary(%in: memref<2x2xi32>) -> memref<4xi32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  %table = memref.get_global @table : memref<4xi32>
  %calls = memref.get_global @calls : memref<i32>
  %count = memref.load %calls[] : memref<i32>
  %more = arith.addi %count, %one : i32
  memref.store %more, %calls[] : memref<i32>
  %copy = memref.alloc() {alignment = 64 : i64} : memref<2x2xi32>
  memref.copy %in, %copy : memref<2x2xi32> to memref<2x2xi32>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<2x2xi32> into memref<4xi32>
  %out = memref.alloc() : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %x = memref.load %flat[%tx] : memref<4xi32>
    %y = memref.load %table[%tx] : memref<4xi32>
    %z = arith.xori %x, %y : i32
    memref.store %z, %out[%tx] : memref<4xi32>
    gpu.terminator
  }
  memref.dealloc %copy : memref<2x2xi32>
  return %out : memref<4xi32>
}
