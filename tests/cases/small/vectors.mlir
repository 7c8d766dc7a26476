// pipeline: func.func(lower-vector-mask) fold-memref-alias-ops convert-vector-to-scf{full-unroll} lower-affine convert-scf-to-cf convert-vector-to-llvm
!window = memref<3x4xi32, strided<[6, 1], offset: 7>>
func.func @vectors(%a: memref<4x6xi32>, %b: memref<?xi32>, %i: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 9 : i32
  %window = memref.subview %a[1, 1] [3, 4] [1, 1] : memref<4x6xi32> to !window
  %tile = vector.transfer_read %window[%c1, %i], %pad {in_bounds = [true, false]} : !window, vector<2x2xi32>
  %column = vector.transfer_read %a[%i, %c1], %pad {permutation_map = affine_map<(i, j) -> (i)>} : memref<4x6xi32>, vector<2xi32>
  %mixed = vector.insert %column, %tile[1] : vector<2xi32> into vector<2x2xi32>
  %turned = vector.transpose %mixed, [1, 0] : vector<2x2xi32> to vector<2x2xi32>
  %corner = vector.create_mask %i, %c1 : vector<2x2xi1>
  vector.mask %corner { vector.transfer_write %turned, %a[%c0, %c1] {in_bounds = [true, true]} : vector<2x2xi32>, memref<4x6xi32> } : vector<2x2xi1>
  %flat = vector.shape_cast %tile : vector<2x2xi32> to vector<4xi32>
  %three = vector.constant_mask [3] : vector<4xi1>
  vector.maskedstore %b[%c1], %three, %flat : memref<?xi32>, vector<4xi1>, vector<4xi32>
  %row = vector.load %window[%c1, %c0] : !window, vector<4xi32>
  %first = vector.extract %row[0] : i32 from vector<4xi32>
  vector.store %row, %a[%i, %c1] : memref<4x6xi32>, vector<4xi32>
  %sum = vector.reduction <add>, %flat : vector<4xi32> into i32
  return %first, %sum : i32, i32
}
