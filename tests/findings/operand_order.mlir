// RUN: mlir-opt --convert-nvvm-to-llvm %s
// TRACED: f(10, 3) gives -7, not 7
llvm.func @f(%x: i32, %y: i32) -> i32 {
  %d = nvvm.inline_ptx "sub.s32 {$w0}, {$rw0}, {$r0};" ro(%y : i32) rw(%x : i32) -> i32
  llvm.return %d : i32
}
