"""What each PTX instruction writes and reads, and how wide its registers are (PTX ISA 9.0).

A signature gives the type of each argument, with an `=` after the destinations if there are any. `T`, `U`,
`V` and `W` are the first to fourth type in the opcode, `Z` is the last, `D` is `T` doubled by `.wide`, and
`?` is not checked. Arguments past the end are read, and their width is not checked. The first key whose
suffixes all occur in the opcode wins, so `bar.red` stands before `bar`.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from gpumemlab.ir.ptx import Instruction, Unreadable

_SIGNATURES = {
    # Arithmetic, logic and comparison. Mixed precision (add.f32.f16) narrows all sources but the last.
    "add sub": "T = Z T",
    "fma": "T = Z Z T",
    "addc subc mul24 div rem and or xor copysign": "T = T T",
    "min max madc mad24 sad": "T = T T T",
    "mul": "D = T T",
    "mad": "D = T T D",
    "abs neg not cnot brev rcp sqrt rsqrt sin cos lg2 ex2 tanh": "T = T",
    "popc clz bfind": "u32 = T",
    "shl shr": "T = T u32",
    "shf": "T = T T u32",
    "bfe": "T = T u32 u32",
    "bfi": "T = T T u32 u32",
    "fns prmt lop3": "b32 = b32 b32 b32",
    "bmsk szext": "b32 = b32 b32",
    "dp4a dp2a": "b32 = b32 b32 b32",
    "testp": "? = T",
    "setp": "? = T T",
    "set": "T = U U",
    "selp": "T = T T",
    "slct": "T = T T U",
    "vadd vsub vabsdiff vmin vmax vshl vshr vmad vset": "b32 = b32 b32 b32",
    "vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2": "b32 = b32 b32 b32",
    "vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4": "b32 = b32 b32 b32",
    # Moves, conversions and memory.
    "mov cvta": "T = T",
    "cvt.pack": "b32 = b32 b32 b32",
    "cvt.scaled": "T = U",
    "cvt": "T = U U b32",
    "ld ldu multimem.ld_reduce": "Z =",
    "st.bulk": "",
    "st.async red.async": "? T",
    "st red multimem.st multimem.red": "? Z",
    "atom.cas": "T = ? T T",
    "atom": "T = ? T",
    "mapa": "T = T u32",
    "getctarank": "b32 = T",
    "isspacep istypep": "? =",
    "createpolicy.range": "b64 = ? b32 b32",
    "createpolicy.fractional": "b64 = f32",
    "createpolicy": "b64 = b64",
    "alloca stacksave": "T =",
    "stackrestore": "T",
    "cp.async.bulk.tensor cp.reduce.async.bulk.tensor": "",
    "cp.async.bulk.prefetch": "? b32",
    "cp.async.bulk cp.reduce.async.bulk multimem.cp": "? ? b32",
    "cp.async": "? ? ? b32",
    "tensormap.replace": "? Z Z",
    "prefetch prefetchu applypriority discard tensormap.cp_fenceproxy": "",
    "tex tld4 txq suld suq": "? =",
    "sust sured": "",
    # Warps and barriers.
    "shfl": "b32 = b32 b32 b32 b32",
    "vote.ballot": "b32 = ? b32",
    "vote": "? = ? b32",
    "match": "b32 = T b32",
    "redux": "T = T b32",
    "activemask": "b32 =",
    "elect": "b32 = b32",
    "bar.red.popc barrier.red.popc": "u32 = u32 u32",
    "bar.red barrier.red": "? = u32 u32",
    "bar barrier": "b32 b32",
    "mbarrier.arrive mbarrier.arrive_drop": "b64 = ? b32",
    "mbarrier.init mbarrier.expect_tx mbarrier.complete_tx": "? b32",
    "mbarrier.inval": "",
    "mbarrier.test_wait.parity mbarrier.try_wait.parity": "? = ? b32 b32",
    "mbarrier.test_wait mbarrier.try_wait": "? = ? b64 b32",
    "mbarrier.pending_count": "b32 = b64",
    "clusterlaunchcontrol.try_cancel": "",
    "clusterlaunchcontrol.query_cancel": "T = b128",
    "membar fence griddepcontrol setmaxnreg pmevent brkpt": "",
    "nanosleep": "u32",
    # Matrices. `A` is a fragment: packed into 32 bits, unless its elements are doubles.
    "mma.sp": "T = A A W b32 ? b32 b16 b32 b16",
    "mma": "T = A A W b32 b16 b32 b16",
    "wmma.load wmma.mma": "A =",
    "wmma.store": "? A",
    "ldmatrix": "b32 =",
    "stmatrix": "? b32",
    "movmatrix": "b32 = b32",
    "wgmma.mma_async.sp": "T = ? b64 b32",
    "wgmma.mma_async": "T = ? b64",
    "wgmma.fence wgmma.commit_group wgmma.wait_group": "",
    "tcgen05.ld.red": "b32 b32 =",
    "tcgen05.ld": "b32 =",
    "tcgen05.st": "? b32 b32",
    "tcgen05.alloc tcgen05.dealloc": "b32 b32",
    "tcgen05.mma": "? b64 b64 b32 b32",
    "tcgen05.cp": "? b64",
    "tcgen05.commit": "? b16",
    "tcgen05.shift tcgen05.wait tcgen05.fence tcgen05.relinquish_alloc_permit": "",
    # Control.
    "bra brx call ret exit trap": "",
}
_BY_NAME: dict[str, list[tuple[set[str], str]]] = {}
for _keys, _signature in _SIGNATURES.items():
    for _name, *_suffixes in (key.split(".") for key in _keys.split()):
        _BY_NAME.setdefault(_name, []).append((set(_suffixes), _signature))

_TYPE = re.compile(r"pred|[bsu]\d+(?:x\d)?|(?:b|t)?f\d+(?:x2)?|u?e\dm\d(?:x\d)?|s2f6x2")

_FUNDAMENTAL = re.compile(r"[bsuf]\d+|f16x2")


@dataclass(frozen=True)
class Form:
    """One opcode's signature, with its types filled in. None is a type that is not checked."""

    name: str
    suffixes: frozenset[str]
    destinations: int
    types: tuple[str | None, ...]
    # Whether its data may be in the low bits of a wider register.
    takes_wider: bool


@lru_cache(maxsize=4096)
def form_of(opcode: str) -> Form:
    name, *spelled = opcode.split(".")
    suffixes = frozenset(spelled) | {suffix.partition("::")[0] for suffix in spelled}
    signature = next((found for needed, found in _BY_NAME.get(name, []) if needed <= suffixes), None)
    types = [suffix for suffix in spelled if _TYPE.fullmatch(suffix)]
    if signature is None or (re.search("[TZ]", signature) and not types):
        raise Unreadable(f"unknown instruction {opcode[:60]}")
    known = dict(zip("TUVW", types, strict=False))
    if types:
        doubled = re.sub(r"\d+", lambda bits: str(2 * int(bits[0])), types[0])
        known |= {"Z": types[-1], "D": doubled if "wide" in suffixes else types[0]}
        known["A"] = "f64" if "f64" in types else "b32"
    if name in ("mma", "wgmma"):
        known |= {slot: "f16x2" for slot in "TW" if known.get(slot) == "f16"}
    slots = [slot for slot in signature.split() if slot != "="]
    resolved = tuple(known.get(slot) if len(slot) == 1 else slot for slot in slots)
    destinations = signature.split().index("=") if "=" in signature else 0
    is_move = name in ("ld", "ldu", "st", "cvt") and "async" not in suffixes
    takes_wider = is_move and all(_FUNDAMENTAL.fullmatch(type_name) for type_name in types)
    return Form(name, suffixes, destinations, resolved, takes_wider)


def written_and_read(instruction: Instruction) -> tuple[list[str], list[str]]:
    """The names that it writes and reads, apart from its guard and a wgmma's accumulator."""
    form = form_of(instruction.opcode)
    destinations = form.destinations
    if form.name == "call" and instruction.arguments:
        destinations = instruction.arguments[0].text.startswith("(")
    written: list[str] = []
    read: list[str] = []
    for position, argument in enumerate(instruction.arguments):
        is_destination = position < destinations and argument.shape != "address"
        (written if is_destination else read).extend(argument.names)
    return written, read


def accumulates_when(instruction: Instruction) -> int | None:
    """For a wgmma, the position of scale-d: the argument that says whether the destination is also read."""
    form = form_of(instruction.opcode)
    if form.name != "wgmma" or "mma_async" not in form.suffixes:
        return None
    position = 5 if "sp" in form.suffixes else 3
    if position >= len(instruction.arguments):
        raise Unreadable("its wgmma has no scale-d argument")
    return position
