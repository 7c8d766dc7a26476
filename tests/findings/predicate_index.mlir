// RUN: mlir-opt --convert-nvvm-to-llvm %s
// TRACED: f(1, 0) gives 0, not 2
llvm.func @f(%p: i1, %q: i1) -> i32 {
  %d = nvvm.inline_ptx "selp.b32 {$w0}, 1, 2, {$r0};" ro(%q : i1), predicate = %p -> i32
  llvm.return %d : i32
}
