// pipeline: sroa mem2reg canonicalize
#function = #llvm.di_subprogram<name = "bytes", file = #llvm.di_file<"bytes.c" in "">>
#variable = #llvm.di_local_variable<scope = #function, name = "x">
llvm.func @bytes(%from: !llvm.ptr, %to: !llvm.ptr, %n: i8) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %four = llvm.mlir.constant(4 : i32) : i32
  %limit = llvm.mlir.constant(3 : i8) : i8
  %slot = llvm.alloca %one x !llvm.struct<(i32, i32)> : (i32) -> !llvm.ptr
  llvm.intr.dbg.declare #variable = %slot : !llvm.ptr
  llvm.intr.dbg.value #variable = %n : i8
  llvm.intr.dbg.label #llvm.di_label<scope = #function, name = "start">
  "llvm.intr.memset.inline"(%slot, %n) <{isVolatile = false, len = 8 : i32}> : (!llvm.ptr, i8) -> ()
  "llvm.intr.memcpy.inline"(%slot, %from) <{isVolatile = false, len = 4 : i32}> : (!llvm.ptr, !llvm.ptr) -> ()
  %count = llvm.zext %n : i8 to i32
  "llvm.intr.memmove"(%to, %from, %count) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
  "llvm.intr.memset"(%from, %n, %four) <{isVolatile = false}> : (!llvm.ptr, i8, i32) -> ()
  %x = llvm.load %slot : !llvm.ptr -> i32
  %steady = llvm.freeze %x : i32
  %unused = llvm.mlir.undef : i32
  %positive = llvm.icmp "sge" %n, %n : i8
  llvm.intr.assume %positive : i1
  %stops = llvm.icmp "eq" %n, %limit : i8
  llvm.cond_br %stops, ^stop, ^done
^stop:
  llvm.intr.trap
  llvm.unreachable
^done:
  llvm.return %steady : i32
}
