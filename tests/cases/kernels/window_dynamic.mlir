// pipeline: launch
// Adds one to a window of a view with any sizes, strides and offset. The grid strides over the window's rows.
!view = memref<?x?xi32, strided<[?, ?], offset: ?>>
func.func @window(%image: !view, %top: index, %left: index, %rows: index, %cols: index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %window = memref.subview %image[%top, %left] [%rows, %cols] [1, 1] : !view to !view
    scf.for %i = %bx to %rows step %gx {
      scf.for %j = %tx to %cols step %sx {
        %x = memref.load %window[%i, %j] : !view
        %y = arith.addi %x, %one : i32
        memref.store %y, %window[%i, %j] : !view
      }
    }
    gpu.terminator
  }
  return
}
