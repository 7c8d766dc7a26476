// RUN: mlir-opt --convert-nvvm-to-llvm %s
// TRACED: f(10, 3) gives 10, not 3
llvm.func @f(%x: i32, %y: i32) -> i32 {
  %d = nvvm.inline_ptx "mov.b32 {$w0}, {$r1};" ro(%x, %y : i32, i32) -> i32
  llvm.return %d : i32
}
