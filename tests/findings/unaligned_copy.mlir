// RUN: mlir-opt --mem2reg %s
// TRACED: f(a pointer to byte 1) is misaligned
llvm.func @f(%bytes: !llvm.ptr) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %four = llvm.mlir.constant(4 : i32) : i32
  %slot = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  "llvm.intr.memcpy"(%slot, %bytes, %four) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  %result = llvm.load %slot : !llvm.ptr -> i32
  llvm.return %result : i32
}
