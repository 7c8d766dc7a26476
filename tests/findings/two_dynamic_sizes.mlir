// RUN: mlir-opt --expand-strided-metadata %s
// SHOWS: crashed
func.func @f(%m: memref<?xi32>, %rows: index, %columns: index) -> memref<?x?xi32> {
  %e = memref.expand_shape %m [[0, 1]] output_shape [%rows, %columns] : memref<?xi32> into memref<?x?xi32>
  return %e : memref<?x?xi32>
}
