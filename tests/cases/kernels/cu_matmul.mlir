// pipeline: clang
#loop_unroll = #llvm.loop_unroll<disable = true>
#tbaa_root = #llvm.tbaa_root<id = "Simple C++ TBAA">
#loop_annotation = #llvm.loop_annotation<unroll = #loop_unroll, mustProgress = true>
#tbaa_type_desc = #llvm.tbaa_type_desc<id = "omnipotent char", members = {<#tbaa_root, 0>}>
#tbaa_type_desc1 = #llvm.tbaa_type_desc<id = "any pointer", members = {<#tbaa_type_desc, 0>}>
#tbaa_type_desc2 = #llvm.tbaa_type_desc<id = "int", members = {<#tbaa_type_desc, 0>}>
#tbaa_type_desc3 = #llvm.tbaa_type_desc<id = "float", members = {<#tbaa_type_desc, 0>}>
#tbaa_tag = #llvm.tbaa_tag<base_type = #tbaa_type_desc2, access_type = #tbaa_type_desc2, offset = 0>
#tbaa_tag1 = #llvm.tbaa_tag<base_type = #tbaa_type_desc3, access_type = #tbaa_type_desc3, offset = 0>
#tbaa_type_desc4 = #llvm.tbaa_type_desc<id = "p1 float", members = {<#tbaa_type_desc1, 0>}>
#tbaa_tag2 = #llvm.tbaa_tag<base_type = #tbaa_type_desc4, access_type = #tbaa_type_desc4, offset = 0>
module attributes {dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<6> = dense<32> : vector<4xi64>, i64 = dense<64> : vector<2xi64>, i128 = dense<128> : vector<2xi64>, i256 = dense<256> : vector<2xi64>, !llvm.ptr = dense<64> : vector<4xi64>, i1 = dense<8> : vector<2xi64>, i8 = dense<8> : vector<2xi64>, i16 = dense<16> : vector<2xi64>, i32 = dense<32> : vector<2xi64>, f16 = dense<16> : vector<2xi64>, f64 = dense<64> : vector<2xi64>, f128 = dense<128> : vector<2xi64>, "dlti.endianness" = "little", "dlti.legal_int_widths" = array<i32: 16, 32, 64>>, llvm.ident = "Debian clang version 22.1.8 (1~deb12u1)", llvm.module_asm = [], llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.comdat @__llvm_global_comdat {
    llvm.comdat_selector @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv any
    llvm.comdat_selector @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv any
    llvm.comdat_selector @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv any
    llvm.comdat_selector @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv any
  }
  llvm.mlir.global internal @_ZZ6matmulE2as() {addr_space = 3 : i32, alignment = 4 : i64, dso_local} : !llvm.array<16 x array<16 x f32>> {
    %0 = llvm.mlir.undef : !llvm.array<16 x array<16 x f32>>
    llvm.return %0 : !llvm.array<16 x array<16 x f32>>
  }
  llvm.mlir.global internal @_ZZ6matmulE2bs() {addr_space = 3 : i32, alignment = 4 : i64, dso_local} : !llvm.array<16 x array<16 x f32>> {
    %0 = llvm.mlir.undef : !llvm.array<16 x array<16 x f32>>
    llvm.return %0 : !llvm.array<16 x array<16 x f32>>
  }
  llvm.mlir.global extern_weak @threadIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_threadIdx_t", (i8)>
  llvm.mlir.global extern_weak @blockIdx() {addr_space = 1 : i32, alignment = 1 : i64, dso_local} : !llvm.struct<"struct.__cuda_builtin_blockIdx_t", (i8)>
  llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>, #llvm.mlir.module_flag<override, "nvvm-reflect-ftz", 0 : i32>, #llvm.mlir.module_flag<max, "frame-pointer", 2 : i32>]
  llvm.func ptx_kernelcc @matmul(%arg0: !llvm.ptr {llvm.noundef}, %arg1: !llvm.ptr {llvm.noundef}, %arg2: !llvm.ptr {llvm.noundef}, %arg3: i32 {llvm.noundef}, %arg4: i32 {llvm.noundef}, %arg5: i32 {llvm.noundef}) attributes {convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_inline, no_unwind, passthrough = ["mustprogress", "norecurse", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"], ["uniform-work-group-size", "true"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = llvm.mlir.constant(1 : i32) : i32
    %1 = llvm.mlir.constant(16 : i32) : i32
    %2 = llvm.mlir.constant(0.000000e+00 : f32) : f32
    %3 = llvm.mlir.constant(0 : i32) : i32
    %4 = llvm.mlir.constant(2 : i32) : i32
    %5 = llvm.mlir.addressof @_ZZ6matmulE2as : !llvm.ptr<3>
    %6 = llvm.addrspacecast %5 : !llvm.ptr<3> to !llvm.ptr
    %7 = llvm.mlir.constant(0 : i64) : i64
    %8 = llvm.mlir.addressof @_ZZ6matmulE2bs : !llvm.ptr<3>
    %9 = llvm.addrspacecast %8 : !llvm.ptr<3> to !llvm.ptr
    %10 = llvm.mlir.constant(5 : i32) : i32
    %11 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %12 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %13 = llvm.alloca %0 x !llvm.ptr {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %14 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %15 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %16 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %17 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %18 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %19 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %20 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %21 = llvm.alloca %0 x f32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %22 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %23 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    %24 = llvm.alloca %0 x i32 {alignment = 4 : i64} : (i32) -> !llvm.ptr
    llvm.store %arg0, %11 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr, !llvm.ptr
    llvm.store %arg1, %12 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr, !llvm.ptr
    llvm.store %arg2, %13 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr, !llvm.ptr
    llvm.store %arg3, %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg4, %15 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.store %arg5, %16 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %17 : !llvm.ptr
    %25 = llvm.call @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    llvm.store %25, %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %18 : !llvm.ptr
    %26 = llvm.call @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    llvm.store %26, %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %19 : !llvm.ptr
    %27 = llvm.call @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %28 = llvm.mul %27, %1 : i32
    %29 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %30 = llvm.add %28, %29 : i32
    llvm.store %30, %19 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %20 : !llvm.ptr
    %31 = llvm.call @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() {convergent, no_unwind} : () -> (i32 {llvm.noundef})
    %32 = llvm.mul %31, %1 : i32
    %33 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %34 = llvm.add %32, %33 : i32
    llvm.store %34, %20 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.intr.lifetime.start %21 : !llvm.ptr
    llvm.store %2, %21 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.intr.lifetime.start %22 : !llvm.ptr
    llvm.store %3, %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb1
  ^bb1:  // 2 preds: ^bb0, ^bb17
    %35 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %36 = llvm.load %16 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %37 = llvm.icmp "slt" %35, %36 : i32
    llvm.cond_br %37, ^bb3, ^bb2
  ^bb2:  // pred: ^bb1
    llvm.store %4, %23 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.intr.lifetime.end %22 : !llvm.ptr
    llvm.br ^bb18
  ^bb3:  // pred: ^bb1
    %38 = llvm.load %19 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %39 = llvm.load %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %40 = llvm.icmp "slt" %38, %39 : i32
    llvm.cond_br %40, ^bb4, ^bb6
  ^bb4:  // pred: ^bb3
    %41 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %42 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %43 = llvm.add %41, %42 overflow<nsw> : i32
    %44 = llvm.load %16 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %45 = llvm.icmp "slt" %43, %44 : i32
    llvm.cond_br %45, ^bb5, ^bb6
  ^bb5:  // pred: ^bb4
    %46 = llvm.load %11 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %47 = llvm.load %19 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %48 = llvm.load %16 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %49 = llvm.mul %47, %48 overflow<nsw> : i32
    %50 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %51 = llvm.add %49, %50 overflow<nsw> : i32
    %52 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %53 = llvm.add %51, %52 overflow<nsw> : i32
    %54 = llvm.sext %53 : i32 to i64
    %55 = llvm.getelementptr inbounds %46[%54] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %56 = llvm.load %55 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    llvm.br ^bb7(%56 : f32)
  ^bb6:  // 2 preds: ^bb3, ^bb4
    llvm.br ^bb7(%2 : f32)
  ^bb7(%57: f32):  // 2 preds: ^bb5, ^bb6
    %58 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %59 = llvm.sext %58 : i32 to i64
    %60 = llvm.getelementptr inbounds %6[%7, %59] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x array<16 x f32>>
    %61 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %62 = llvm.sext %61 : i32 to i64
    %63 = llvm.getelementptr inbounds %60[%7, %62] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x f32>
    llvm.store %57, %63 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    %64 = llvm.load %20 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %65 = llvm.load %15 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %66 = llvm.icmp "slt" %64, %65 : i32
    llvm.cond_br %66, ^bb8, ^bb10
  ^bb8:  // pred: ^bb7
    %67 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %68 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %69 = llvm.add %67, %68 overflow<nsw> : i32
    %70 = llvm.load %16 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %71 = llvm.icmp "slt" %69, %70 : i32
    llvm.cond_br %71, ^bb9, ^bb10
  ^bb9:  // pred: ^bb8
    %72 = llvm.load %12 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %73 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %74 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %75 = llvm.add %73, %74 overflow<nsw> : i32
    %76 = llvm.load %15 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %77 = llvm.mul %75, %76 overflow<nsw> : i32
    %78 = llvm.load %20 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %79 = llvm.add %77, %78 overflow<nsw> : i32
    %80 = llvm.sext %79 : i32 to i64
    %81 = llvm.getelementptr inbounds %72[%80] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %82 = llvm.load %81 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    llvm.br ^bb11(%82 : f32)
  ^bb10:  // 2 preds: ^bb7, ^bb8
    llvm.br ^bb11(%2 : f32)
  ^bb11(%83: f32):  // 2 preds: ^bb9, ^bb10
    %84 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %85 = llvm.sext %84 : i32 to i64
    %86 = llvm.getelementptr inbounds %9[%7, %85] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x array<16 x f32>>
    %87 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %88 = llvm.sext %87 : i32 to i64
    %89 = llvm.getelementptr inbounds %86[%7, %88] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x f32>
    llvm.store %83, %89 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.all"(%3) : (i32) -> ()
    llvm.intr.lifetime.start %24 : !llvm.ptr
    llvm.store %3, %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb12
  ^bb12:  // 2 preds: ^bb11, ^bb15
    %90 = llvm.load %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %91 = llvm.icmp "slt" %90, %1 : i32
    llvm.cond_br %91, ^bb14, ^bb13
  ^bb13:  // pred: ^bb12
    llvm.store %10, %23 {alignment = 4 : i64} : i32, !llvm.ptr
    llvm.intr.lifetime.end %24 : !llvm.ptr
    llvm.br ^bb16
  ^bb14:  // pred: ^bb12
    %92 = llvm.load %18 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %93 = llvm.sext %92 : i32 to i64
    %94 = llvm.getelementptr inbounds %6[%7, %93] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x array<16 x f32>>
    %95 = llvm.load %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %96 = llvm.sext %95 : i32 to i64
    %97 = llvm.getelementptr inbounds %94[%7, %96] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x f32>
    %98 = llvm.load %97 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %99 = llvm.load %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %100 = llvm.sext %99 : i32 to i64
    %101 = llvm.getelementptr inbounds %9[%7, %100] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x array<16 x f32>>
    %102 = llvm.load %17 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %103 = llvm.sext %102 : i32 to i64
    %104 = llvm.getelementptr inbounds %101[%7, %103] : (!llvm.ptr, i64, i64) -> !llvm.ptr, !llvm.array<16 x f32>
    %105 = llvm.load %104 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %106 = llvm.fmul %98, %105 {fastmathFlags = #llvm.fastmath<contract>} : f32
    %107 = llvm.load %21 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %108 = llvm.fadd %107, %106 {fastmathFlags = #llvm.fastmath<contract>} : f32
    llvm.store %108, %21 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.br ^bb15
  ^bb15:  // pred: ^bb14
    %109 = llvm.load %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %110 = llvm.add %109, %0 overflow<nsw> : i32
    llvm.store %110, %24 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb12 {loop_annotation = #loop_annotation}
  ^bb16:  // pred: ^bb13
    llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.all"(%3) : (i32) -> ()
    llvm.br ^bb17
  ^bb17:  // pred: ^bb16
    %111 = llvm.load %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %112 = llvm.add %111, %1 overflow<nsw> : i32
    llvm.store %112, %22 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : i32, !llvm.ptr
    llvm.br ^bb1 {loop_annotation = #loop_annotation}
  ^bb18:  // pred: ^bb2
    %113 = llvm.load %19 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %114 = llvm.load %14 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %115 = llvm.icmp "slt" %113, %114 : i32
    llvm.cond_br %115, ^bb19, ^bb21
  ^bb19:  // pred: ^bb18
    %116 = llvm.load %20 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %117 = llvm.load %15 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %118 = llvm.icmp "slt" %116, %117 : i32
    llvm.cond_br %118, ^bb20, ^bb21
  ^bb20:  // pred: ^bb19
    %119 = llvm.load %21 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : !llvm.ptr -> f32
    %120 = llvm.load %13 {alignment = 8 : i64, tbaa = [#tbaa_tag2]} : !llvm.ptr -> !llvm.ptr
    %121 = llvm.load %19 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %122 = llvm.load %15 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %123 = llvm.mul %121, %122 overflow<nsw> : i32
    %124 = llvm.load %20 {alignment = 4 : i64, tbaa = [#tbaa_tag]} : !llvm.ptr -> i32
    %125 = llvm.add %123, %124 overflow<nsw> : i32
    %126 = llvm.sext %125 : i32 to i64
    %127 = llvm.getelementptr inbounds %120[%126] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    llvm.store %119, %127 {alignment = 4 : i64, tbaa = [#tbaa_tag1]} : f32, !llvm.ptr
    llvm.br ^bb21
  ^bb21:  // 3 preds: ^bb18, ^bb19, ^bb20
    llvm.intr.lifetime.end %21 : !llvm.ptr
    llvm.intr.lifetime.end %20 : !llvm.ptr
    llvm.intr.lifetime.end %19 : !llvm.ptr
    llvm.intr.lifetime.end %18 : !llvm.ptr
    llvm.intr.lifetime.end %17 : !llvm.ptr
    llvm.return
  }
  llvm.func linkonce_odr @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.tid.x : i32
    llvm.return %0 : i32
  }
  llvm.func linkonce_odr @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.tid.y : i32
    llvm.return %0 : i32
  }
  llvm.func linkonce_odr @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.ctaid.y : i32
    llvm.return %0 : i32
  }
  llvm.func linkonce_odr @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() -> (i32 {llvm.noundef}) comdat(@__llvm_global_comdat::@_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv) attributes {alignment = 2 : i64, always_inline, convergent, dso_local, frame_pointer = #llvm.framePointerKind<all>, no_unwind, passthrough = ["mustprogress", ["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"], ["target-cpu", "sm_80"]], target_cpu = "sm_80", target_features = #llvm.target_features<["+ptx88", "+sm_80"]>} {
    %0 = nvvm.read.ptx.sreg.ctaid.x : i32
    llvm.return %0 : i32
  }
  llvm.func @llvm.nvvm.barrier.cta.sync.aligned.all(i32) attributes {convergent, no_unwind, passthrough = ["nocallback"]}
}
