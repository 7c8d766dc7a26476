// pipeline: scf-forall-to-parallel scf-for-to-while convert-scf-to-cf convert-arith-to-llvm finalize-memref-to-llvm convert-cf-to-llvm convert-func-to-llvm reconcile-unrealized-casts
func.func @control(%a: memref<?xi32>, %count: memref<i32>, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %size = memref.dim %a, %c0 : memref<?xi32>
  %fits = arith.cmpi ule, %n, %size : index
  cf.assert %fits, "too many"
  scf.forall (%i) in (%n) {
    %x = arith.index_cast %i : index to i32
    memref.store %x, %a[%i] : memref<?xi32>
  }
  %sum = scf.for %i = %c1 to %size step %c1 iter_args(%so_far = %one) -> i32 {
    %x = memref.load %a[%i] : memref<?xi32>
    %next = scf.index_switch %i -> i32
    case 2 { scf.yield %x : i32 }
    default {
      %both = arith.addi %so_far, %x : i32
      scf.yield %both : i32
    }
    scf.yield %next : i32
  }
  %old = scf.execute_region -> i32 {
    %was = memref.generic_atomic_rmw %count[] : memref<i32> {
    ^bb0(%now: i32):
      %less = arith.subi %now, %sum : i32
      memref.atomic_yield %less : i32
    }
    scf.yield %was : i32
  }
  return %old : i32
}
