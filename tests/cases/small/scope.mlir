// pipeline: canonicalize
llvm.func @scope(%to: !llvm.ptr, %v: vector<4xi32>, %mask: vector<4xi1>) {
  %mark = llvm.intr.stacksave : !llvm.ptr
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x vector<4xi32> : (i32) -> !llvm.ptr
  llvm.store %v, %slot : vector<4xi32>, !llvm.ptr
  %kept = llvm.load %slot : !llvm.ptr -> vector<4xi32>
  llvm.intr.stackrestore %mark : !llvm.ptr
  llvm.intr.masked.store %kept, %to, %mask {alignment = 4 : i32} : vector<4xi32>, vector<4xi1> into !llvm.ptr
  llvm.return
}
