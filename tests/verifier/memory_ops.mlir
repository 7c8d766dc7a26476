func.func @collapsed(%m: memref<3x5x7xf32>, %i: index, %x: f32) {
  %c = memref.collapse_shape %m [[0,1,2]] : memref<3x5x7xf32> into memref<105xf32>
  memref.store %x, %c[%i] : memref<105xf32>
  return
}

func.func @collapsed_dynamic(%m: memref<?x?xf32>, %i: index, %x: f32) {
  %c = memref.collapse_shape %m [[0,1]] : memref<?x?xf32> into memref<?xf32>
  memref.store %x, %c[%i] : memref<?xf32>
  return
}

func.func @expanded(%m: memref<6x8xf32>, %i: index, %j: index, %k: index) -> f32 {
  %e = memref.expand_shape %m [[0],[1,2]] output_shape [6, 2, 4] : memref<6x8xf32> into memref<6x2x4xf32>
  %y = memref.load %e[%i,%j,%k] : memref<6x2x4xf32>
  return %y : f32
}

func.func @expanded_dynamic(%m: memref<?x?xf32>, %i: index, %j: index, %k: index, %r: index, %n: index) -> f32 {
  %e = memref.expand_shape %m [[0],[1,2]] output_shape [%r, %n, 4] : memref<?x?xf32> into memref<?x?x4xf32>
  %y = memref.load %e[%i,%j,%k] : memref<?x?x4xf32>
  return %y : f32
}

func.func @rows(%a: memref<8x8xi32>, %b: memref<8x8xi32>, %i: index, %j: index, %p: i32) {
  %v = vector.transfer_read %a[%i,%j], %p {in_bounds=[false,true]} : memref<8x8xi32>, vector<2x4xi32>
  %w = arith.addi %v, %v : vector<2x4xi32>
  vector.transfer_write %w, %b[%i,%j] {in_bounds=[true,true]} : vector<2x4xi32>, memref<8x8xi32>
  return
}

func.func @permuted(%a: memref<8x8xi32>, %i: index, %j: index, %p: i32, %m: vector<3x2xi1>) -> vector<2x3xi32> {
  %v = vector.transfer_read %a[%i,%j], %p, %m {in_bounds=[true,true], permutation_map = affine_map<(a,b)->(b,a)>} : memref<8x8xi32>, vector<2x3xi32>
  return %v : vector<2x3xi32>
}

func.func @masked(%a: memref<?xi32>, %i: index, %n: index, %p: i32) -> vector<4xi32> {
  %m = vector.create_mask %n : vector<4xi1>
  %v = vector.mask %m { vector.transfer_read %a[%i], %p {in_bounds=[true]} : memref<?xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
  return %v : vector<4xi32>
}

func.func @masked_subview(%a: memref<?x16xi32>, %i: index, %m: vector<4xi1>, %p: vector<4xi32>) -> vector<4xi32> {
  %s = memref.subview %a[%i, 4] [1, 8] [1, 1] : memref<?x16xi32> to memref<8xi32, strided<[1], offset: ?>>
  %v = vector.maskedload %s[%i], %m, %p : memref<8xi32, strided<[1], offset: ?>>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.maskedstore %s[%i], %m, %p : memref<8xi32, strided<[1], offset: ?>>, vector<4xi1>, vector<4xi32>
  return %v : vector<4xi32>
}
