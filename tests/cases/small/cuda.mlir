// pipeline: clang
llvm.mlir.global internal @staged() {addr_space = 3 : i32, alignment = 4 : i64} : !llvm.array<4 x i32> {
  %0 = llvm.mlir.undef : !llvm.array<4 x i32>
  llvm.return %0 : !llvm.array<4 x i32>
}
llvm.func ptx_kernelcc @prefix(%in: !llvm.ptr, %out: !llvm.ptr) attributes {nvvm.reqntid = array<i32: 4, 1, 1>} {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  %lanes = llvm.mlir.constant(15 : i32) : i32
  %last = llvm.mlir.constant(3 : i32) : i32
  %shared = llvm.mlir.addressof @staged : !llvm.ptr<3>
  %staged = llvm.addrspacecast %shared : !llvm.ptr<3> to !llvm.ptr
  %i = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %sum = llvm.alloca %one x i32 : (i32) -> !llvm.ptr
  %t = nvvm.read.ptx.sreg.tid.x : i32
  %from = llvm.getelementptr inbounds %in[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %mine = llvm.getelementptr inbounds %staged[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %x = llvm.load %from : !llvm.ptr -> i32
  llvm.store %x, %mine : i32, !llvm.ptr
  llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.all"(%zero) : (i32) -> ()
  llvm.intr.lifetime.start %i : !llvm.ptr
  llvm.store %zero, %i : i32, !llvm.ptr
  llvm.store %zero, %sum : i32, !llvm.ptr
  llvm.br ^test
^test:
  %k = llvm.load %i : !llvm.ptr -> i32
  %more = llvm.icmp "sle" %k, %t : i32
  llvm.cond_br %more, ^body, ^done
^body:
  %theirs = llvm.getelementptr inbounds %staged[%k] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %y = llvm.load %theirs : !llvm.ptr -> i32
  %old = llvm.load %sum : !llvm.ptr -> i32
  %new = llvm.add %old, %y : i32
  llvm.store %new, %sum : i32, !llvm.ptr
  %next = llvm.add %k, %one overflow<nsw> : i32
  llvm.store %next, %i : i32, !llvm.ptr
  llvm.br ^test
^done:
  llvm.intr.lifetime.end %i : !llvm.ptr
  nvvm.barrier
  %total = llvm.load %sum : !llvm.ptr -> i32
  %swapped = llvm.call_intrinsic "llvm.nvvm.shfl.sync.bfly.i32"(%lanes, %total, %one, %last) : (i32, i32, i32, i32) -> i32
  %to = llvm.getelementptr inbounds %out[%t] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %was = llvm.atomicrmw add %to, %swapped monotonic : !llvm.ptr, i32
  llvm.return
}
