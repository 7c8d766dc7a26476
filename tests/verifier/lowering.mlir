// Each section starts with the steps that lower it.
// gpu-kernel-outlining gpu.module(convert-gpu-to-nvvm) canonicalize convert-func-to-llvm convert-arith-to-llvm
!shared = memref<64xf32, #gpu.address_space<workgroup>>
!own = memref<2xf32, #gpu.address_space<private>>
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @dynamic(%in: !any, %out: memref<?xf32>, %count: memref<i32>, %n: index) -> memref<?xf32> {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%tile : !shared) private(%slot : !own) {
    %four = arith.constant 4 : i32
    %warp = arith.constant 32 : i32
    %lane = gpu.lane_id
    %id = gpu.global_id x
    %x = memref.load %in[%bx, %tx] : !any
    memref.store %x, %slot[%gy] : !own
    memref.store %x, %tile[%tx] : !shared
    gpu.barrier
    %y = memref.load %tile[%lane] : !shared
    %z = memref.load %slot[%gy] : !own
    %other, %valid = gpu.shuffle down %y, %four, %warp : f32
    %chosen = arith.select %valid, %other, %z : f32
    %largest = arith.maxnumf %chosen, %x : f32
    %half = arith.truncf %largest : f32 to f16
    %power = math.exp %half : f16
    %wide = arith.extf %power : f16 to f32
    %product = arith.mulf %wide, %x fastmath<contract> : f32
    memref.store %product, %out[%id] : memref<?xf32>
    %old = memref.atomic_rmw addi %four, %count[] : (i32, memref<i32>) -> i32
    gpu.terminator
  }
  return %out : memref<?xf32>
}

// -----
// gpu-kernel-outlining gpu.module(convert-gpu-to-nvvm{use-bare-ptr-memref-call-conv})
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!shared = memref<8xf32, #gpu.address_space<workgroup>>
memref.global "private" constant @table : memref<8xf32> = dense<2.0>
func.func @bare(%out: memref<4x8xf32, #gpu.address_space<global>>, %bytes: i32) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %bytes {
    %table = memref.get_global @table : memref<8xf32>
    %all = gpu.dynamic_shared_memory : !bytes
    %row = memref.view %all[%by][] : !bytes to !shared
    %x = memref.load %table[%tx] : memref<8xf32>
    memref.store %x, %row[%tx] : !shared
    gpu.barrier
    %y = memref.load %row[%bx] : !shared
    memref.store %y, %out[%bx, %tx] : memref<4x8xf32, #gpu.address_space<global>>
    gpu.terminator
  }
  return
}

// -----
// finalize-memref-to-llvm convert-func-to-llvm convert-cf-to-llvm reconcile-unrealized-casts canonicalize
memref.global @totals : memref<4xf32> = uninitialized
func.func private @fill(memref<?xf32>) -> memref<?xf32>
func.func @aligned(%n: index, %i: index) -> (memref<?xf32>, f32) {
  %scratch = memref.alloc(%n) {alignment = 64} : memref<?xf32>
  %filled = call @fill(%scratch) : (memref<?xf32>) -> memref<?xf32>
  %x = memref.load %filled[%i] : memref<?xf32>
  memref.dealloc %scratch : memref<?xf32>
  return %filled, %x : memref<?xf32>, f32
}
func.func @either(%first: i1, %a: memref<4xf32>, %x: f32, %i: index) -> memref<4xf32> {
  %totals = memref.get_global @totals : memref<4xf32>
  cf.cond_br %first, ^store(%a : memref<4xf32>), ^store(%totals : memref<4xf32>)
^store(%chosen: memref<4xf32>):
  memref.store %x, %chosen[%i] : memref<4xf32>
  return %chosen : memref<4xf32>
}

// -----
// convert-func-to-llvm finalize-memref-to-llvm reconcile-unrealized-casts
func.func @last_use(%a: memref<?xf32>, %i: index) -> f32 {
  %x = memref.load %a[%i] : memref<?xf32>
  memref.dealloc %a : memref<?xf32>
  return %x : f32
}

// -----
// gpu-kernel-outlining gpu.module(convert-gpu-to-nvvm)
func.func @beside_the_host(%out: memref<?xindex>, %n: index) {
  %c1 = arith.constant 1 : index
  %ready = gpu.wait async
  %done = gpu.launch async [%ready] blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
                                    threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %gx, %out[%bx] : memref<?xindex>
    gpu.terminator
  }
  gpu.wait [%done]
  return
}
