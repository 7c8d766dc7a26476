// pipeline: parallel
// From tokens x (heads x depth) to heads x (tokens x depth), as attention does, through reshapes of both buffers.
func.func @split_heads(%in: memref<24x64xf16>, %out: memref<4x24x16xf16>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c384 = arith.constant 384 : index
  %heads = memref.expand_shape %in [[0], [1, 2]] output_shape [24, 4, 16] : memref<24x64xf16> into memref<24x4x16xf16>
  %flat = memref.collapse_shape %out [[0], [1, 2]] : memref<4x24x16xf16> into memref<4x384xf16>
  scf.parallel (%head, %n) = (%c0, %c0) to (%c4, %c384) step (%c1, %c1) {
    %token, %depth = affine.delinearize_index %n into (24, 16) : index, index
    %x = memref.load %heads[%token, %head, %depth] : memref<24x4x16xf16>
    memref.store %x, %flat[%head, %n] : memref<4x384xf16>
    scf.reduce
  }
  return
}
