// pipeline: func.func(affine-loop-tile{tile-size=2}) lower-affine convert-scf-to-cf finalize-memref-to-llvm convert-arith-to-llvm convert-cf-to-llvm convert-func-to-llvm reconcile-unrealized-casts
func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @nest(%a: memref<6xi32>, %b: memref<2x3xi32>, %n: index) -> (i32, index, index) {
  affine.for %i = 0 to 6 {
    %row, %column = affine.delinearize_index %i into (2, 3) : index, index
    %x = affine.load %a[%i] : memref<6xi32>
    %y = func.call @twice(%x) : (i32) -> i32
    memref.store %y, %b[%row, %column] : memref<2x3xi32>
    affine.if affine_set<(i) : (i - 4 >= 0)>(%i) {
      affine.store %y, %a[%i - 4] : memref<6xi32>
    }
  }
  %v = affine.vector_load %a[1] : memref<6xi32>, vector<2xi32>
  affine.vector_store %v, %b[1, 0] : memref<2x3xi32>, vector<2xi32>
  %sum = affine.parallel (%i) = (0) to (6) step (2) reduce ("addi") -> i32 {
    %x = affine.load %a[%i] : memref<6xi32>
    affine.yield %x : i32
  }
  %low = affine.min affine_map<(n) -> (n floordiv 2, 1)>(%n)
  %high = affine.max affine_map<(n) -> (n mod 3, 1)>(%n)
  return %sum, %low, %high : i32, index, index
}
