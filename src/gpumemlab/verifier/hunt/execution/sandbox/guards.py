"""Makes LLVM IR tell the runtime of each access, and of each step that may be undefined or give poison."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from math import gcd

from gpumemlab.ir.text import split

DECLARATIONS = """@rt_arguments = external global i8
@rt_leaf = external global i8
@rt_loaded = external global i8
@rt_zeros = external global i8
@rt_ones = external global i8
declare void @rt_step()
declare void @rt_doubt(i1)
declare void @rt_unwritten(i1)
declare void @rt_undefined(i1)
declare void @rt_require(i1)
declare void @rt_aligned(ptr, i64)
declare void @rt_combine(i64)
declare void @rt_read_lane(ptr, i64, i64, i1, i64)
declare void @rt_write_lane(ptr, i64, i64, i1, i64)
declare void @rt_escape(ptr, ptr)
declare ptr @rt_gift()
declare ptr @rt_malloc(i64)
declare void @rt_free(ptr)
declare void @rt_memrefCopy(i64, ptr, ptr)
declare void @rt_read(ptr, i64, i64, i32)
declare void @rt_write(ptr, i64, i64, i32)
declare void @rt_update(ptr, i64, i64)
declare void @rt_memcpy(ptr, i64, ptr, i64, i64)
declare void @rt_memmove(ptr, i64, ptr, i64, i64)
declare void @rt_memset(ptr, i64, i8, i64)
declare ptr @rt_alloca(i64, i64, i64, i32)
declare void @rt_global(i64, i64, i32, ptr)
declare void @rt_lifetime(ptr, i32)
declare ptr @rt_save()
declare void @rt_restore(ptr)
declare ptr @rt_enter()
declare void @rt_leave(ptr)
declare void @rt_offset(ptr, ptr)
declare void @rt_begin()
declare void @rt_end()
declare void @rt_emit()
declare void @rt_main(ptr, ptr)
"""
_FUNCTION = re.compile(r"^(define .*\{)\n((?:.*\n)*?)\}$", re.MULTILINE)
_INSTRUCTION = re.compile(
    r" *(?:(%\S+) = )?(?:tail )?(\w+) ?"
    r"((?:(?:nsw|nuw|nusw|exact|disjoint|nneg|inbounds|volatile|atomic) )*)(.*)"
)
_ORDERING = re.compile(
    r'( syncscope\("\w*"\))?( (unordered|monotonic|acquire|release|acq_rel|seq_cst))+|, ![\w.]+ !\d+'
)
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "ptr": 64}
_COMMUTING = ("fadd", "add", "and", "or", "xor", "min", "max", "umin", "umax")  # runtime.c knows the first
_SERIALS = count()


def guarded(code: str) -> str:
    code = re.sub(r"@(malloc|free|memrefCopy)\(", r"@rt_\1(", code)
    replaced = "|".join([r"llvm\.(mem|lifetime|stack)", *re.findall(r"(rt_\w+)\(", DECLARATIONS)])
    code = re.sub(rf"^(declare .*@({replaced})|.* @rt_keep_).*\n", "", code, flags=re.MULTILINE)
    return _FUNCTION.sub(lambda found: f"{found[1]}\n{_Function(found[2]).text()}\n}}", code)


def _bits(type_: str) -> int | None:
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", type_):
        return int(vector[1]) * (_bits(vector[2]) or 0)
    return int(type_[1:]) if type_[0] == "i" else _FLOAT_BITS.get(type_)


def size_of(type_: str) -> str:
    return f"ptrtoint (ptr getelementptr ({type_}, ptr null, i32 1) to i64)"


def _typed(text: str) -> tuple[str, str]:
    type_, value = _match(r"(<\d+ x \w+>|\w+) (.*)", text)
    return type_, value


def _match(pattern: str, text: str) -> tuple[str, ...]:
    found = re.fullmatch(pattern, text)
    assert found, text
    return found.groups()


class _Function:
    def __init__(self, body: str) -> None:
        self.body, self.lines = body, ["%frame = call ptr @rt_enter()"]
        self.start_dead = set(re.findall(r"@llvm\.lifetime\.start\S*\(ptr (%\w+)", body))

    def text(self) -> str:
        for line in self.body.splitlines():
            if line.startswith(" ") and (found := _INSTRUCTION.fullmatch(line)):
                for each in self.instruction(line, found[1], found[2], found[3].split(), found[4]):
                    self.lines.append(each)
            else:
                self.lines.append(line)
        return "\n".join(self.lines)

    def let(self, instruction: str) -> str:
        name = f"%guard{next(_SERIALS)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def tell(self, what: str, type_: str, condition: str) -> None:
        """Call rt_doubt or rt_undefined on a comparison of values of this type, lane by lane."""
        if lanes := re.match(r"<(\d+)", type_):
            mask = self.let(f"bitcast <{lanes[1]} x i1> {condition} to i{lanes[1]}")
            condition = self.let(f"icmp ne i{lanes[1]} {mask}, 0")
        self.lines.append(f"call void @rt_{what}(i1 {condition})")

    def wide(self, operand: str, how: str = "zext") -> str:
        type_, value = _typed(operand)
        return (
            value
            if type_ == "i64"
            else self.let(f"{how if (_bits(type_) or 0) < 64 else 'trunc'} {operand} to i64")
        )

    def access(self, type_: str, pointer: str, alignment: str) -> str:
        bits = _bits(type_)
        if re.search(r"\bi(\d+)\b", type_) and any(int(n) % 8 for n in re.findall(r"\bi(\d+)\b", type_)):
            self.tell("unwritten", "", "true")  # its spare bits are not specified
        size = (bits + 7) // 8 if bits else size_of(type_)
        return f"{pointer}, i64 {size}, i64 {alignment.removeprefix('align ')}"

    def instruction(self, line: str, result: str, opcode: str, flags: list[str], rest: str) -> Iterator[str]:
        atomic = int("atomic" in flags)
        if atomic:
            yield "call void @rt_combine(i64 0)"
        match opcode:
            case "load":
                type_, pointer, alignment = split(_ORDERING.sub("", rest))
                yield f"call void @rt_read({self.access(type_, pointer, alignment)}, i32 {atomic})"
                yield f"{result} = load {type_}, ptr @rt_loaded, align 1"
            case "store":
                value, pointer, alignment = split(_ORDERING.sub("", rest))
                type_ = _typed(value)[0] if value[0] not in "[{" and value[1] != "{" else split(value, " ")[0]
                yield from (f"store {value}, ptr @rt_{name}, align 1" for name in ("zeros", "ones"))
                yield f"call void @rt_write({self.access(type_, pointer, alignment)}, i32 {atomic})"
            case "atomicrmw" | "cmpxchg":
                first, value, *_, alignment = split(rest)
                pointer = first[first.index("ptr ") :]
                access = self.access(_typed(value)[0], pointer, alignment)
                operation, unused = first.split()[0], len(re.findall(rf"{result}\b", self.body)) == 1
                kind = 1 + _COMMUTING.index(operation) if unused and operation in _COMMUTING else 0
                yield f"call void @rt_combine(i64 {kind})"
                yield f"call void @rt_read({access}, i32 1)"
                yield line.replace(pointer, "ptr @rt_loaded", 1)
                yield f"call void @rt_update({access})"
            case "alloca":
                type_, *number, alignment = split(rest)
                sizes = (
                    f"i64 {self.wide(number[0]) if number else 1}, i64 {size_of(type_)}, i64 {alignment[6:]}"
                )
                yield f"{result} = call ptr @rt_alloca({sizes}, i32 {int(result not in self.start_dead)})"
            case "call" if claim := re.search(
                r'assume\((i1 \S+)\) \[ "align"\((ptr \S+), (i\d+ \S+)\)', rest
            ):
                yield f"call void @rt_undefined(i1 {self.let(f'xor {claim[1]}, true')})"
                yield f"call void @rt_aligned({claim[2]}, i64 {self.wide(claim[3])})"
            case "call" if intrinsic := re.fullmatch(r"(.*?) @llvm\.(\w+)\.?(\w*)\S*?\((.*)\)", rest):
                type_, name, variant, arguments = *intrinsic.groups()[:3], split(intrinsic[4])
                if name == "masked":
                    yield from self.masked(
                        result, variant, [each for each in arguments if each[:4] != "i32 "]
                    )
                    return
                yield self.intrinsic(result, name, variant, arguments) or line
                self.doubt_nan(type_, result)
            case "call" if library := re.match(r"(float|double) @(?!m\d+_)", rest):
                yield line
                self.doubt_nan(library[1], result)
            case "getelementptr" if flags:
                yield f"{result} = getelementptr {rest}"
                yield from self.steps(flags, *split(rest))
            case "ret":
                yield from ("call void @rt_leave(ptr %frame)", line)
            case "br" | "switch":
                yield from ("call void @rt_step()", line)
            case "unreachable":
                yield from ("call void @rt_undefined(i1 true)", line)
            case "extractelement" | "insertelement":
                type_, lane = _typed(split(rest)[-1])
                self.tell("doubt", "", self.let(f"icmp uge {type_} {lane}, {rest[1:].split()[0]}"))
                yield line
            case "fadd" | "fsub" | "fmul" | "fdiv" | "frem":  # which NaN it gives is not specified
                plain = re.sub(r"^((fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )*", "", rest)
                self.doubt_nan(_typed(plain)[0], self.let(f"{opcode} {plain}"))
                yield line
            case "fptosi" | "fptoui":  # what does not fit is poison
                operand, integer = rest.rsplit(" to ", 1)
                type_, value = _typed(operand)
                yield f"{result} = call {integer} @llvm.{opcode}.sat({operand})"
                back = self.let(f"{opcode[4:]}tofp {integer} {result} to {type_}")
                whole = self.let(f"call {type_} @llvm.trunc({operand})")
                self.tell("doubt", type_, self.let(f"fcmp une {type_} {whole}, {back}"))
            case "trunc" | "zext" if flags:
                self.conversion(opcode, flags, *rest.rsplit(" to ", 1))
                yield f"{result} = {opcode} {rest}"
            case "add" | "sub" | "mul" | "or" | "shl" | "lshr" | "ashr" | "udiv" | "sdiv" | "urem" | "srem":
                left, right = split(rest)
                self.arithmetic(opcode, flags, *_typed(left), right)
                yield f"{result} = {opcode} {rest}"
            case _:
                yield line

    def doubt_nan(self, type_: str, value: str) -> None:
        if re.fullmatch(r"(<\d+ x )?(half|bfloat|float|double)>?", type_):
            self.tell("doubt", type_, self.let(f"fcmp uno {type_} {value}, {value}"))

    def masked(self, result: str, variant: str, arguments: list[str]) -> Iterator[str]:
        """A masked load, store, gather or scatter, lane by lane."""
        reads = variant in ("load", "gather", "expandload")
        vector, place, mask = (arguments[n] for n in ((2, 0, 1) if reads else (0, 1, 2)))
        type_, lanes, element = _match(r"(<(\d+) x (\w+)>) .*", vector)
        stated = re.search(r"align (\d+) ", place)
        place, alignment = place.replace(stated[0], "") if stated else place, int(stated[1]) if stated else 1
        size, taken = (_bits(element) or 0) // 8, "0"
        self.tell("doubt", "", str(not size).lower())
        yield f"store {vector}, ptr @rt_loaded, align 1"
        for lane in range(int(lanes)):
            on = self.let(f"extractelement {mask}, i32 {lane}")
            if variant in ("gather", "scatter"):
                address, claim = self.let(f"extractelement {place}, i32 {lane}"), alignment
            elif variant in ("load", "store"):
                address = self.let(f"getelementptr {element}, {place}, i64 {lane}")
                claim = gcd(alignment, lane * size)
            else:
                address, claim = self.let(f"getelementptr {element}, {place}, i64 {taken}"), 1
                taken = self.let(f"add i64 {taken}, {self.wide(f'i1 {on}')}")
            what = "read" if reads else "write"
            yield f"call void @rt_{what}_lane(ptr {address}, i64 {size}, i64 {claim}, i1 {on}, i64 {lane})"
        if reads:
            yield f"{result} = load {type_}, ptr @rt_loaded, align 1"

    def intrinsic(self, result: str, name: str, variant: str, arguments: Sequence[str]) -> str | None:
        def pointer(text: str) -> str:
            stated = re.search(r"align (\d+) ", text)
            return f"{text.replace(stated[0], '')}, i64 {stated[1]}" if stated else f"{text}, i64 1"

        match name:
            case "memcpy" | "memmove" | "memset":
                source = arguments[1] if name == "memset" else pointer(arguments[1])
                return (
                    f"call void @rt_{name}({pointer(arguments[0])}, {source}, i64 {self.wide(arguments[2])})"
                )
            case "lifetime":
                return f"call void @rt_lifetime({arguments[0]}, i32 {int(variant == 'start')})"
            case "stacksave":
                return f"{result} = call ptr @rt_save()"
            case "stackrestore":
                return f"call void @rt_restore({arguments[0]})"
            case "trap":
                return "call void @rt_require(i1 false)"
            case "assume":
                return f"call void @rt_undefined(i1 {self.let(f'xor {arguments[0]}, true')})"
        return None

    def steps(self, flags: list[str], type_: str, base: str, *indices: str) -> Iterator[str]:
        """Each partial sum of a GEP must stay in bounds, and no index may be long enough to wrap."""
        for number, index in enumerate(indices):
            width, value = _typed(index)
            if "<" in base + width:
                return
            if (_bits(width) or 0) >= 64:
                self.tell(
                    "doubt", "", self.let(f"icmp ugt {width} {self.let(f'add {index}, {2**40}')}, {2**41}")
                )
            if "nuw" in flags:
                self.tell("doubt", "", self.let(f"icmp slt {width} {value}, 0"))
            partial = self.let(f"getelementptr {type_}, {base}, {', '.join(indices[: number + 1])}")
            yield f"call void @rt_offset({base}, ptr {partial})"

    def conversion(self, opcode: str, flags: list[str], operand: str, narrow: str) -> None:
        type_, value = _typed(operand)
        for flag in flags:
            if flag == "nneg":
                self.tell("doubt", type_, self.let(f"icmp slt {operand}, zeroinitializer"))
            else:
                cut = self.let(f"trunc {operand} to {narrow}")
                back = self.let(f"{'sext' if flag == 'nsw' else 'zext'} {narrow} {cut} to {type_}")
                self.tell("doubt", type_, self.let(f"icmp ne {type_} {back}, {value}"))

    def arithmetic(self, opcode: str, flags: list[str], type_: str, a: str, b: str) -> None:
        bits = int(_match(r".*i(\d+)>?", type_)[0])

        def compare(predicate: str, value: str, number: int) -> str:
            other = f"splat (i{bits} {number})" if type_[0] == "<" else number
            return self.let(f"icmp {predicate} {type_} {value}, {other}")

        if opcode[1:] in ("div", "rem"):
            self.tell("undefined", type_, compare("eq", b, 0))
            if opcode[0] == "s":
                lowest, truth = compare("eq", a, -(2 ** (bits - 1))), re.sub(r"i\d+", "i1", type_)
                self.tell("undefined", type_, self.let(f"and {truth} {lowest}, {compare('eq', b, -1)}"))
        if opcode in ("shl", "lshr", "ashr"):
            self.tell("doubt", type_, compare("ugt", b, bits - 1))
        for flag in flags:
            if flag == "disjoint" or opcode[1:] == "div":
                lost = self.let(f"{'and' if opcode == 'or' else opcode[0] + 'rem'} {type_} {a}, {b}")
                self.tell("doubt", type_, compare("ne", lost, 0))
            elif opcode in ("shl", "lshr", "ashr"):
                undo = {"nsw": "ashr", "nuw": "lshr", "exact": "shl"}[flag]
                back = self.let(f"{undo} {type_} {self.let(f'{opcode} {type_} {a}, {b}')}, {b}")
                self.tell("doubt", type_, self.let(f"icmp ne {type_} {back}, {a}"))
            else:
                pair = f"{{{type_}, {re.sub(r'i[0-9]+', 'i1', type_)}}}"
                both = self.let(
                    f"call {pair} @llvm.{flag[1]}{opcode}.with.overflow({type_} {a}, {type_} {b})"
                )
                self.tell("doubt", type_, self.let(f"extractvalue {pair} {both}, 1"))
