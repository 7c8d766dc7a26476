// RUN: mlir-opt --convert-nvvm-to-llvm %s
// TRACED: f(5) gives 5, not -6
llvm.func @f(%x: i32) -> i32 {
  nvvm.inline_ptx "not.b32 {$rw0}, {$rw0};" rw(%x : i32)
  llvm.return %x : i32
}
