// pipeline: clang
#loop_unroll = #llvm.loop_unroll<disable = true>
#tbaa_root = #llvm.tbaa_root<id = "Simple C++ TBAA">
#loop_annotation = #llvm.loop_annotation<unroll = #loop_unroll, mustProgress = true>
#tbaa_type_desc = #llvm.tbaa_type_desc<id = "omnipotent char", members = {<#tbaa_root, 0>}>
#tbaa_type_desc1 = #llvm.tbaa_type_desc<id = "any pointer", members = {<#tbaa_type_desc, 0>}>
#tbaa_type_desc2 = #llvm.tbaa_type_desc<id = "int", members = {<#tbaa_type_desc, 0>}>
#tbaa_tag = #llvm.tbaa_tag<base_type = #tbaa_type_desc2, access_type = #tbaa_type_desc2, offset = 0>
#tbaa_type_desc3 = #llvm.tbaa_type_desc<id = "p1 int", members = {<#tbaa_type_desc1, 0>}>
#tbaa_tag1 = #llvm.tbaa_tag<base_type = #tbaa_type_desc3, access_type = #tbaa_type_desc3, offset = 0>
module attributes {dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<6> = dense<32> : vector<4xi64>, i64 = dense<64> : vector<2xi64>, i128 = dense<128> : vector<2xi64>, i256 = dense<256> : vector<2xi64>, !llvm.ptr = dense<64> : vector<4xi64>, i1 = dense<8> : vector<2xi64>, i8 = dense<8> : vector<2xi64>, i16 = dense<16> : vector<2xi64>, i32 = dense<32> : vector<2xi64>, f16 = dense<16> : vector<2xi64>, f64 = dense<64> : vector<2xi64>, f128 = dense<128> : vector<2xi64>, "dlti.endianness" = "little", "dlti.legal_int_widths" = array<i32: 16, 32, 64>>, llvm.ident = "Debian clang version 22.1.8 (1~deb12u1)", llvm.module_asm = [], llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.comdat @__llvm_global_comdat {
    llvm.comdat_selector @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv any
  }
  llvm.mlir.global extern_weak @blockIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_blockIdx_t", (i8)>
  llvm.mlir.global extern_weak @blockDim() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_blockDim_t", (i8)>
  llvm.mlir.global extern_weak @threadIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_threadIdx_t", (i8)>
  llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>, #llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 0 : i32>, #llvm.mlir.module_flag<max, "frame-pointer", 2 : i32>]
  llvm.func ptx_kernelcc @find(%arg0: !llvm.ptr {llvm.noundef}, %arg1: i32 {llvm.noundef}, %arg2: i32 {llvm.noundef}, %arg3: i32 {llvm.noundef}, %arg4: !llvm.ptr {llvm.noundef}) attributes {convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_inline, no_unwind, passthrough = ["mustprogress", "norecurse", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"], ["uniform-work-group-size", "true"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = llvm.mlir.constant(1 : i32) : i32
    %1 = llvm.mlir.constant(-1 : i32) : i32
    %2 = llvm.mlir.constant(0 : i32) : i32
    %3 = llvm.mlir.constant(2 : i32) : i32
    %4 = llvm.mlir.constant(4 : i32) : i32
    %5 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %6 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %7 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %8 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %9 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %10 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %11 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %12 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %13 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %14 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    llvm.store %arg0, %5 {alignment = 8 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr, !llvm.ptr
    llvm.store %arg1, %6 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg2, %7 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg3, %8 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg4, %9 {alignment = 8 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr, !llvm.ptr
    llvm.intr.lifetime.start %10 : !llvm.ptr
    %15 = llvm.call @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %16 = llvm.call @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %17 = llvm.mul %15, %16 : i32
    %18 = llvm.call @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %19 = llvm.add %17, %18 : i32
    llvm.store %19, %10 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    %20 = llvm.load %10 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %21 = llvm.load %6 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %22 = llvm.icmp "sge" %20, %21 : i32
    llvm.cond_br %22, ^bb1, ^bb2
  ^bb1:  // pred: ^bb0
    llvm.store %0, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb15
  ^bb2:  // pred: ^bb0
    llvm.intr.lifetime.start %12 : !llvm.ptr
    llvm.store %1, %12 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %13 : !llvm.ptr
    llvm.store %2, %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb3
  ^bb3:  // 2 preds: ^bb2, ^bb12
    %23 = llvm.load %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %24 = llvm.load %7 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %25 = llvm.icmp "slt" %23, %24 : i32
    llvm.cond_br %25, ^bb5, ^bb4
  ^bb4:  // pred: ^bb3
    llvm.store %3, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb13
  ^bb5:  // pred: ^bb3
    llvm.intr.lifetime.start %14 : !llvm.ptr
    %26 = llvm.load %5 {alignment = 8 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> !llvm.ptr
    %27 = llvm.load %10 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %28 = llvm.load %7 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %29 = llvm.mul %27, %28 overflow<nsw> : i32
    %30 = llvm.load %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %31 = llvm.add %29, %30 overflow<nsw> : i32
    %32 = llvm.sext %31 : i32 to i64
    %33 = llvm.getelementptr inbounds %26[%32] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    %34 = llvm.load %33 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    llvm.store %34, %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    %35 = llvm.load %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %36 = llvm.icmp "slt" %35, %2 : i32
    llvm.cond_br %36, ^bb6, ^bb7
  ^bb6:  // pred: ^bb5
    llvm.store %4, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb10
  ^bb7:  // pred: ^bb5
    %37 = llvm.load %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %38 = llvm.load %8 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %39 = llvm.icmp "eq" %37, %38 : i32
    llvm.cond_br %39, ^bb8, ^bb9
  ^bb8:  // pred: ^bb7
    %40 = llvm.load %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    llvm.store %40, %12 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %3, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb10
  ^bb9:  // pred: ^bb7
    llvm.store %2, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb10
  ^bb10:  // 3 preds: ^bb6, ^bb8, ^bb9
    llvm.intr.lifetime.end %14 : !llvm.ptr
    %41 = llvm.load %11 {alignment = 4 : i64} : !llvm.ptr -> i32
    llvm.switch %41 : i32, ^bb13 [
      0: ^bb11,
      4: ^bb12
    ]
  ^bb11:  // pred: ^bb10
    llvm.br ^bb12
  ^bb12:  // 2 preds: ^bb10, ^bb11
    %42 = llvm.load %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %43 = llvm.add %42, %0 overflow<nsw> : i32
    llvm.store %43, %13 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb3 {loop_annotation = #loop_annotation}
  ^bb13:  // 2 preds: ^bb4, ^bb10
    llvm.intr.lifetime.end %13 : !llvm.ptr
    llvm.br ^bb14
  ^bb14:  // pred: ^bb13
    %44 = llvm.load %12 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %45 = llvm.load %9 {alignment = 8 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> !llvm.ptr
    %46 = llvm.load %10 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %47 = llvm.sext %46 : i32 to i64
    %48 = llvm.getelementptr inbounds %45[%47] : (!llvm.ptr, i64) -> !llvm.ptr, i32
    llvm.store %44, %48 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.end %12 : !llvm.ptr
    llvm.store %2, %11 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.br ^bb15
  ^bb15:  // 2 preds: ^bb1, ^bb14
    llvm.intr.lifetime.end %10 : !llvm.ptr
    %49 = llvm.load %11 {alignment = 4 : i64} : !llvm.ptr -> i32
    llvm.switch %49 : i32, ^bb17 [
      0: ^bb16,
      1: ^bb16
    ]
  ^bb16:  // 2 preds: ^bb15, ^bb15
    llvm.return
  ^bb17:  // pred: ^bb15
    llvm.unreachable
  }
  llvm.func linkonce_odr @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.ctaid.x : i32
    llvm.return %0 : i32
  }
  llvm.func linkonce_odr @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.ntid.x : i32
    llvm.return %0 : i32
  }
  llvm.func linkonce_odr @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.tid.x : i32
    llvm.return %0 : i32
  }
}
