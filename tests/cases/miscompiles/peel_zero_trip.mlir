// passes: scf-for-loop-peeling
// expect: 22=refuted
// With lo = 2 and hi = 0, mlir-runner prints 0 before and 1 after.
func.func @count(%lo: index, %hi: index) -> i32 {
  %c4 = arith.constant 4 : index
  %z = arith.constant 0 : i32
  %o = arith.constant 1 : i32
  %r = scf.for %i = %lo to %hi step %c4 iter_args(%a = %z) -> i32 { %n = arith.addi %a, %o : i32
   scf.yield %n : i32 }
  return %r : i32 }
func.func @main() -> i32 { %a = arith.constant 2 : index
 %b = arith.constant 0 : index
 %r = call @count(%a,%b) : (index,index) -> i32
 return %r : i32 }
