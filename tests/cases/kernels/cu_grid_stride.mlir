// pipeline: clang
#loop_unroll = #llvm.loop_unroll<disable = true>
#tbaa_root = #llvm.tbaa_root<id = "Simple C++ TBAA">
#loop_annotation = #llvm.loop_annotation<unroll = #loop_unroll, mustProgress = true>
#tbaa_type_desc = #llvm.tbaa_type_desc<id = "omnipotent char", members = {<#tbaa_root, 0>}>
#tbaa_type_desc1 = #llvm.tbaa_type_desc<id = "int", members = {<#tbaa_type_desc, 0>}>
#tbaa_type_desc2 = #llvm.tbaa_type_desc<id = "float", members = {<#tbaa_type_desc, 0>}>
#tbaa_type_desc3 = #llvm.tbaa_type_desc<id = "any pointer", members = {<#tbaa_type_desc, 0>}>
#tbaa_tag = #llvm.tbaa_tag<base_type = #tbaa_type_desc1, access_type = #tbaa_type_desc1, offset = 0>
#tbaa_tag1 = #llvm.tbaa_tag<base_type = #tbaa_type_desc2, access_type = #tbaa_type_desc2, offset = 0>
#tbaa_type_desc4 = #llvm.tbaa_type_desc<id = "p1 float", members = {<#tbaa_type_desc3, 0>}>
#tbaa_tag2 = #llvm.tbaa_tag<base_type = #tbaa_type_desc4, access_type = #tbaa_type_desc4, offset = 0>
module attributes {dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<6> = dense<32> : vector<4xi64>, i64 = dense<64> : vector<2xi64>, i128 = dense<128> : vector<2xi64>, i256 = dense<256> : vector<2xi64>, !llvm.ptr = dense<64> : vector<4xi64>, i1 = dense<8> : vector<2xi64>, i8 = dense<8> : vector<2xi64>, i16 = dense<16> : vector<2xi64>, i32 = dense<32> : vector<2xi64>, f16 = dense<16> : vector<2xi64>, f64 = dense<64> : vector<2xi64>, f128 = dense<128> : vector<2xi64>, "dlti.endianness" = "little", "dlti.legal_int_widths" = array<i32: 16, 32, 64>>, llvm.ident = "Debian clang version 22.1.8 (1~deb12u1)", llvm.module_asm = [], llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.comdat @__llvm_global_comdat {
    llvm.comdat_selector @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN24__cuda_builtin_gridDim_t17__fetch_builtin_xEv any
  }
  llvm.mlir.global extern_weak @blockIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_blockIdx_t", (i8)>
  llvm.mlir.global extern_weak @blockDim() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_blockDim_t", (i8)>
  llvm.mlir.global extern_weak @threadIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_threadIdx_t", (i8)>
  llvm.mlir.global extern_weak @gridDim() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_gridDim_t", (i8)>
  llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>, #llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 0 : i32>, #llvm.mlir.module_flag<max, "frame-pointer", 2 : i32>]
  llvm.func ptx_kernelcc @axpy(%arg0: i32 {llvm.noundef}, %arg1: f32 {llvm.noundef}, %arg2: !llvm.ptr {llvm.noalias, llvm.noundef}, %arg3: !llvm.ptr {llvm.noalias, llvm.noundef}) attributes {convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_inline, no_unwind, passthrough = ["mustprogress", "norecurse", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"], ["uniform-work-group-size", "true"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = llvm.mlir.constant(1 : i32) : i32
    %1 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %2 = llvm.alloca %0 x f32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %3 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %4 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %5 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    llvm.store %arg0, %1 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg1, %2 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.store %arg2, %3 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr, !llvm.ptr
    llvm.store %arg3, %4 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr, !llvm.ptr
    llvm.intr.lifetime.start %5 : !llvm.ptr
    %6 = llvm.call @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %7 = llvm.call @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %8 = llvm.mul %6, %7 : i32
    %9 = llvm.call @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %10 = llvm.add %8, %9 : i32
    llvm.store %10, %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb1
  ^bb1:  // 2 preds: ^bb0, ^bb4
    %11 = llvm.load %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %12 = llvm.load %1 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %13 = llvm.icmp "slt" %11, %12 : i32
    llvm.cond_br %13, ^bb3, ^bb2
  ^bb2:  // pred: ^bb1
    llvm.intr.lifetime.end %5 : !llvm.ptr
    llvm.br ^bb5
  ^bb3:  // pred: ^bb1
    %14 = llvm.load %2 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %15 = llvm.load %3 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %16 = llvm.load %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %17 = llvm.sext %16 : i32 to i64
    %18 = llvm.getelementptr inbounds %15[%17] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %19 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %20 = llvm.fmul %14, %19 {fastmathFlags = #llvm.fastmath<contract>} : f32
    %21 = llvm.load %4 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %22 = llvm.load %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %23 = llvm.sext %22 : i32 to i64
    %24 = llvm.getelementptr inbounds %21[%23] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %25 = llvm.load %24 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %26 = llvm.fadd %20, %25 {fastmathFlags = #llvm.fastmath<contract>} : f32
    %27 = llvm.load %4 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %28 = llvm.load %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %29 = llvm.sext %28 : i32 to i64
    %30 = llvm.getelementptr inbounds %27[%29] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    llvm.store %26, %30 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.br ^bb4
  ^bb4:  // pred: ^bb3
    %31 = llvm.call @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %32 = llvm.call @_ZN24__cuda_builtin_gridDim_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %33 = llvm.mul %31, %32 : i32
    %34 = llvm.load %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %35 = llvm.add %34, %33 : i32
    llvm.store %35, %5 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb1 {loop_annotation = #loop_annotation}
  ^bb5:  // pred: ^bb2
    llvm.return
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
  llvm.func linkonce_odr @_ZN24__cuda_builtin_gridDim_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN24__cuda_builtin_gridDim_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.nctaid.x : i32
    llvm.return %0 : i32
  }
}
