// pipeline: gpu-kernel-outlining gpu.module(convert-gpu-to-nvvm) convert-math-to-llvm convert-arith-to-llvm
func.func @functions(%f: f32) -> vector<34xf32> {
  %low = arith.constant 0.25 : f32
  %high = arith.constant 0.875 : f32
  %above = arith.maxnumf %f, %low : f32
  %x = arith.minnumf %above, %high : f32
  %big = arith.addf %x, %high : f32
  %absf = math.absf %x : f32
  %acos = math.acos %x : f32
  %asin = math.asin %x : f32
  %asinh = math.asinh %x : f32
  %atan = math.atan %x : f32
  %atanh = math.atanh %x : f32
  %cbrt = math.cbrt %x : f32
  %ceil = math.ceil %x : f32
  %cos = math.cos %x : f32
  %cosh = math.cosh %x : f32
  %erf = math.erf %x : f32
  %erfc = math.erfc %x : f32
  %exp = math.exp %x : f32
  %exp2 = math.exp2 %x : f32
  %expm1 = math.expm1 %x : f32
  %floor = math.floor %x : f32
  %log = math.log %x : f32
  %log10 = math.log10 %x : f32
  %log1p = math.log1p %x : f32
  %log2 = math.log2 %x : f32
  %round = math.round %x : f32
  %roundeven = math.roundeven %x : f32
  %rsqrt = math.rsqrt %x : f32
  %sin = math.sin %x : f32
  %sinh = math.sinh %x : f32
  %sqrt = math.sqrt %x : f32
  %tan = math.tan %x : f32
  %tanh = math.tanh %x : f32
  %trunc = math.trunc %x : f32
  %acosh = math.acosh %big : f32
  %atan2 = math.atan2 %x, %big : f32
  %copysign = math.copysign %x, %big : f32
  %powf = math.powf %x, %big : f32
  %fma = math.fma %x, %big, %f : f32
  %all = vector.from_elements %absf, %acos, %asin, %asinh, %atan, %atanh, %cbrt, %ceil, %cos, %cosh, %erf, %erfc, %exp,
    %exp2, %expm1, %floor, %log, %log10, %log1p, %log2, %round, %roundeven, %rsqrt, %sin, %sinh, %sqrt, %tan, %tanh,
    %trunc, %acosh, %atan2, %copysign, %powf, %fma : vector<34xf32>
  return %all : vector<34xf32>
}
func.func @arithmetic(%f: f32, %g: f32, %i: i8) -> (f32, f16, f32, i32, i32) {
  %limit = arith.constant 100.0 : f32
  %minus = arith.negf %f : f32
  %signed = arith.sitofp %i : i8 to f32
  %unsigned = arith.uitofp %i : i8 to f32
  %product = arith.mulf %minus, %signed : f32
  %rest = arith.remf %product, %limit : f32
  %less = arith.minimumf %unsigned, %g : f32
  %half = arith.truncf %less : f32 to f16
  %again = arith.extf %half : f16 to f32
  %whole = arith.fptosi %rest : f32 to i32
  %count = arith.fptoui %unsigned : f32 to i32
  return %rest, %half, %again, %whole, %count : f32, f16, f32, i32, i32
}
func.func @on_a_device(%a: memref<2xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %x = memref.load %a[%tx] : memref<2xf32>
    %size = math.absf %x : f32
    %root = math.sqrt %size : f32
    %soft = math.tanh %root : f32
    %step = math.erf %soft : f32
    %y = math.fma %step, %x, %root : f32
    memref.store %y, %a[%tx] : memref<2xf32>
    gpu.terminator
  }
  return
}
