// RUN: mlir-opt --canonicalize %s
func.func @f(%x: i32, %y: i32, %n: i32) -> i32 {
  %r:3 = scf.while (%k = %n, %last = %n) : (i32, i32) -> (i32, i32, i32) {
    %zero = arith.constant 0 : i32
    %more = arith.cmpi eq, %k, %zero : i32
    %v = scf.if %more -> i32 {
      %sum = arith.addi %x, %k : i32
      scf.yield %sum : i32
    } else {
      scf.yield %y : i32
    }
    scf.condition(%more) %v, %v, %last : i32, i32, i32
  } do {
  ^body(%first: i32, %second: i32, %old: i32):
    %one = arith.constant 1 : i32
    scf.yield %one, %second : i32, i32
  }
  return %r#2 : i32
}
