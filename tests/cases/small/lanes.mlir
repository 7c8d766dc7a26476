// pipeline: convert-vector-to-llvm convert-arith-to-llvm
func.func @lanes(%v: vector<4xi32>, %x: i32, %f: vector<2xf32>) -> (vector<4xi32>, vector<8xi16>, vector<2xf32>) {
  %steps = vector.step : vector<2xindex>
  %counts = arith.index_cast %steps : vector<2xindex> to vector<2xi32>
  %middle = vector.extract_strided_slice %v {offsets = [1], sizes = [2], strides = [1]} : vector<4xi32> to vector<2xi32>
  %parts:2 = vector.to_elements %middle : vector<2xi32>
  %pair = vector.from_elements %parts#1, %x : vector<2xi32>
  %woven = vector.shuffle %pair, %counts [0, 3, 1, 2] : vector<2xi32>, vector<2xi32>
  %patched = vector.insert_strided_slice %middle, %v {offsets = [2], strides = [1]} : vector<2xi32> into vector<4xi32>
  %halves = vector.bitcast %patched : vector<4xi32> to vector<8xi16>
  %fused = vector.fma %f, %f, %f : vector<2xf32>
  return %woven, %halves, %fused : vector<4xi32>, vector<8xi16>, vector<2xf32>
}
func.func @reductions(%v: vector<4xi32>, %f: vector<2xf32>) -> (vector<9xi32>, vector<6xf32>) {
  %add = vector.reduction <add>, %v : vector<4xi32> into i32
  %mul = vector.reduction <mul>, %v : vector<4xi32> into i32
  %and = vector.reduction <and>, %v : vector<4xi32> into i32
  %or = vector.reduction <or>, %v : vector<4xi32> into i32
  %xor = vector.reduction <xor>, %v : vector<4xi32> into i32
  %maxsi = vector.reduction <maxsi>, %v : vector<4xi32> into i32
  %minsi = vector.reduction <minsi>, %v : vector<4xi32> into i32
  %maxui = vector.reduction <maxui>, %v : vector<4xi32> into i32
  %minui = vector.reduction <minui>, %v : vector<4xi32> into i32
  %fadd = vector.reduction <add>, %f : vector<2xf32> into f32
  %fmul = vector.reduction <mul>, %f : vector<2xf32> into f32
  %fmaximumf = vector.reduction <maximumf>, %f : vector<2xf32> into f32
  %fminimumf = vector.reduction <minimumf>, %f : vector<2xf32> into f32
  %fmaxnumf = vector.reduction <maxnumf>, %f : vector<2xf32> into f32
  %fminnumf = vector.reduction <minnumf>, %f : vector<2xf32> into f32
  %integers = vector.from_elements %add, %mul, %and, %or, %xor, %maxsi, %minsi, %maxui, %minui : vector<9xi32>
  %floats = vector.from_elements %fadd, %fmul, %fmaximumf, %fminimumf, %fmaxnumf, %fminnumf : vector<6xf32>
  return %integers, %floats : vector<9xi32>, vector<6xf32>
}
func.func @scattered(%a: memref<8xi32>, %i: index, %old: vector<4xi32>) {
  %places = arith.constant dense<[3, 0, 9, 4]> : vector<4xi32>
  %others = arith.constant dense<[1, 2, 0, 3]> : vector<4xi32>
  %on = arith.constant dense<[true, true, false, true]> : vector<4xi1>
  %v = vector.gather %a[%i] [%places], %on, %old : memref<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.scatter %a[%i] [%others], %on, %v : memref<8xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32>
  return
}
func.func @counting() -> vector<4xi32> {
  %steps = llvm.intr.stepvector : vector<4xi32>
  return %steps : vector<4xi32>
}
