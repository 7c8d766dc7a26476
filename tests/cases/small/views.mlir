// pipeline: fold-memref-alias-ops expand-strided-metadata lower-affine finalize-memref-to-llvm convert-arith-to-llvm convert-func-to-llvm reconcile-unrealized-casts
!any = memref<?x?xi32, strided<[?, ?], offset: ?>>
func.func @views(%bytes: memref<64xi8>, %a: memref<?x4xi32>, %i: index) -> (i32, index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %words = memref.view %bytes[%c8][] : memref<64xi8> to memref<2x4xi32>
  %aligned = memref.assume_alignment %a, 4 : memref<?x4xi32>
  %rows = memref.dim %aligned, %c0 : memref<?x4xi32>
  %split = memref.expand_shape %aligned [[0], [1, 2]] output_shape [%rows, 2, 2] : memref<?x4xi32> into memref<?x2x2xi32>
  %joined = memref.collapse_shape %split [[0, 1], [2]] : memref<?x2x2xi32> into memref<?x2xi32>
  %corner = memref.subview %joined[1, 0] [4, 2] [1, 1] : memref<?x2xi32> to memref<4x2xi32, strided<[2, 1], offset: 2>>
  %turned = memref.transpose %corner (i, j) -> (j, i) : memref<4x2xi32, strided<[2, 1], offset: 2>> to memref<2x4xi32, strided<[1, 2], offset: 2>>
  %slot = memref.alloca() : memref<2x4xi32>
  memref.copy %turned, %slot : memref<2x4xi32, strided<[1, 2], offset: 2>> to memref<2x4xi32>
  memref.copy %slot, %words : memref<2x4xi32> to memref<2x4xi32>
  %loose = memref.cast %turned : memref<2x4xi32, strided<[1, 2], offset: 2>> to !any
  %x = memref.alloca_scope -> i32 {
    %global = memref.memory_space_cast %loose : !any to memref<?x?xi32, strided<[?, ?], offset: ?>, 1>
    %y = memref.load %global[%c1, %i] : memref<?x?xi32, strided<[?, ?], offset: ?>, 1>
    memref.alloca_scope.return %y : i32
  }
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %loose : !any -> memref<i32>, index, index, index, index, index
  %rank = memref.rank %loose : !any
  %address = memref.extract_aligned_pointer_as_index %a : memref<?x4xi32> -> index
  return %x, %strides#1, %rank, %address : i32, index, index, index
}
