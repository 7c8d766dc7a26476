// pipeline: arith-expand convert-index-to-llvm convert-arith-to-llvm
func.func @bytes(%a: i8, %c: i8) -> (i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8) {
  %three = arith.constant 3 : i8
  %one = arith.constant 1 : i8
  %low = arith.andi %c, %three : i8
  %b = arith.addi %low, %one : i8
  %andi = arith.andi %a, %b : i8
  %ori = arith.ori %a, %b : i8
  %xori = arith.xori %a, %b : i8
  %divsi = arith.divsi %a, %b : i8
  %divui = arith.divui %a, %b : i8
  %ceildivsi = arith.ceildivsi %a, %b : i8
  %ceildivui = arith.ceildivui %a, %b : i8
  %floordivsi = arith.floordivsi %a, %b : i8
  %remsi = arith.remsi %a, %b : i8
  %remui = arith.remui %a, %b : i8
  %maxsi = arith.maxsi %a, %b : i8
  %maxui = arith.maxui %a, %b : i8
  %minsi = arith.minsi %a, %b : i8
  %minui = arith.minui %a, %b : i8
  %shli = arith.shli %a, %b : i8
  %shrsi = arith.shrsi %a, %b : i8
  %shrui = arith.shrui %a, %b : i8
  return %andi, %ori, %xori, %divsi, %divui, %ceildivsi, %ceildivui, %floordivsi, %remsi, %remui, %maxsi, %maxui, %minsi, %minui, %shli, %shrsi, %shrui : i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8, i8
}
func.func @indices(%a: index, %c: index) -> (index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index) {
  %three = index.constant 3
  %one = index.constant 1
  %low = index.and %c, %three
  %b = index.add %low, %one
  %add = index.add %a, %b
  %sub = index.sub %a, %b
  %mul = index.mul %a, %b
  %and = index.and %a, %b
  %or = index.or %a, %b
  %xor = index.xor %a, %b
  %divs = index.divs %a, %b
  %divu = index.divu %a, %b
  %ceildivs = index.ceildivs %a, %b
  %ceildivu = index.ceildivu %a, %b
  %floordivs = index.floordivs %a, %b
  %rems = index.rems %a, %b
  %remu = index.remu %a, %b
  %maxs = index.maxs %a, %b
  %maxu = index.maxu %a, %b
  %mins = index.mins %a, %b
  %minu = index.minu %a, %b
  %shl = index.shl %a, %b
  %shrs = index.shrs %a, %b
  %shru = index.shru %a, %b
  return %add, %sub, %mul, %and, %or, %xor, %divs, %divu, %ceildivs, %ceildivu, %floordivs, %rems, %remu, %maxs, %maxu, %mins, %minu, %shl, %shrs, %shru : index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index, index
}
func.func @casts(%a: i8, %i: index, %f: f32) -> (i32, i32, i8, index, i32, index, index, i1, i1) {
  %signed = arith.extsi %a : i8 to i32
  %unsigned = arith.extui %a : i8 to i32
  %bits = arith.bitcast %f : f32 to i32
  %cut = arith.trunci %bits : i32 to i8
  %wide = arith.index_castui %a : i8 to index
  %narrow = index.casts %i : index to i32
  %back = index.castu %narrow : i32 to index
  %width = index.sizeof
  %less = index.cmp slt(%i, %wide)
  %yes = index.bool.constant true
  %nothing = ub.poison : i32
  return %signed, %unsigned, %cut, %wide, %narrow, %back, %width, %less, %yes : i32, i32, i8, index, i32, index, index, i1, i1
}
