"""Lesson 3: constraints, tied inputs and placeholders."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from random import Random

from gpumemlab.course.exercises.cases import Case, Cases
from gpumemlab.course.exercises.pictures import Results, style_of
from gpumemlab.course.exercises.predict import Predict
from gpumemlab.course.exercises.repairs.argument_order import ARGUMENT_ORDER
from gpumemlab.course.exercises.repairs.signs import SIGNS
from gpumemlab.course.exercises.review import Patch, Review, require
from gpumemlab.course.exercises.write import Write
from gpumemlab.models.inline_ptx import PLACEHOLDER, InlineAsm, InlinePtx, lower, packed
from gpumemlab.views.picture import MARGIN, WIDTH, Picture
from gpumemlab.views.style import Style
from gpumemlab.views.wires import MOST_SLOTS, draw_wires

_TYPES = {"h": "i16", "r": "i32", "l": "i64", "f": "f32", "d": "f64"}


def _call(constraints: Sequence[str], arguments: Sequence[object]) -> InlineAsm:
    outputs = [text for text in constraints if text.startswith("=")]
    return InlineAsm(
        ",".join(constraints),
        tuple(text for text in constraints if not text.startswith("~")),
        tuple(map(str, arguments)),
        packed(tuple(_TYPES[text[-1]] for text in outputs)),
        tuple(f"out{slot}" for slot in range(len(outputs))),
    )


def _draw_rows(asm: InlineAsm, results: Results) -> list[Picture]:
    """The wires of the right call, and beneath them each result, item by item."""
    picture = draw_wires(asm) if len(asm.constraints) <= MOST_SLOTS else Picture(str(asm))
    left = MARGIN + 84  # where the wires' own boxes start
    step = min(92, (WIDTH - MARGIN - left) / max(1, *map(len, results.values())))
    picture.bottom += 8
    for name, items in results.items():
        picture.label(left - 10, picture.bottom + 13, name, 11, "right", "bold")
        shown = [*items, *["missing"] * (len(results["expected"]) - len(items))]
        if not shown:
            picture.label(left, picture.bottom + 13, "nothing", 11, "left")
        for column, item in enumerate(shown[: 3 * MOST_SLOTS]):
            agrees = list(results["expected"][column : column + 1]) == [item]
            style = Style.RIGHT if agrees else style_of(name, results)
            picture.box(left + column * step, picture.bottom, step * 0.93, 26, style, ascii(item).strip("'"))
        picture.bottom += 34
    return [picture]


_GUARDED = lower(InlinePtx("{$r1}", rw=("f32", "f32"), w=("i32",), r=("i32", "i64", "f32"), predicate=True))
_SLOTS = {name: slot for slot, name in _GUARDED.slots().items()}

PREDICT = Predict(
    number="3.1",
    title="number the slots",
    task="""
        An `nvvm.inline_ptx` op has two read-write operands, one result, three read-only operands and a
        predicate. It is lowered correctly. Give a tuple of three numbers: the `N` of the `$N` that replaces
        `{$r1}`, the `N` of the guard `@$N`, and how many constraints the call has.

        Work them out on paper, put them in place of `...`, and run the cell. Hints open beneath it.
    """,
    name="slot_numbers",
    parts=("the slot of `{$r1}`", "the slot of the guard", "the number of constraints"),
    model=lambda: (_SLOTS["r1"], _SLOTS["p"], len(_GUARDED.constraints)),
    mistakes={
        (4, 6, 7): "Tied inputs forgotten. Each read-write operand needs a second constraint.",
        (4, 6, 8): "One constraint short. The predicate has one, and each read-write operand has two.",
        (4, 5, 9): "Guard counted among the arguments, as MLIR 22 does. The result takes a number too.",
        (3, 5, 9): "Result forgotten. It is no argument, but it takes a number.",
        (6, 8, 9): "Tied inputs placed early. They come last, so that they move no other number.",
        (4, 8, 9): "Predicate placed last. The tied inputs come after it.",
        (5, 7, 9): "Counting from 1. The first slot is `$0`.",
    },
    hints=(
        "Write the constraints out in order. Outputs come first, and a read-write operand is an output.",
        "After the outputs come the read-only operands, then the predicate, then a digit for "
        "each read-write.",
    ),
    explanation="""
        The slots are rw0, rw1, w0, r0, r1, r2 and the predicate, numbered 0 to 6. Two tied inputs follow, `0`
        and `1`, which makes nine constraints for seven registers.
    """,
    draw=lambda expected, yours: _draw_rows(_GUARDED, {"expected": expected, "yours": yours}),
)


def without_plus(constraints: tuple[str, ...]) -> list[str]:
    """The same constraints as LLVM needs them, with no "+"."""
    operands = [text.replace("+", "=") for text in constraints if not text.startswith("~")]
    ties = [str(slot) for slot, text in enumerate(constraints) if text.startswith("+")]
    clobbers = [text for text in constraints if text.startswith("~")]
    return operands + ties + clobbers


def _small_cuda_constraints() -> Iterator[Case]:
    for outputs, inputs, clobbers in product(range(4), range(3), ((), ("~{memory}",))):
        for written in product(("=r", "+r", "+f"), repeat=outputs):
            for read in product("rl", repeat=inputs):
                yield ((*written, *read, *clobbers),)


def _large_cuda_constraints(random: Random, scale: int) -> Case:
    written = [
        random.choice("+=") + random.choice([*_TYPES]) for _ in range(random.randint(0, min(scale, 24)))
    ]
    read = random.choices([*_TYPES], k=random.randint(0, min(scale, 14)))
    return ((*written, *read, *["~{memory}"] * random.randint(0, 1)),)


def _draw_constraints(case: Case, results: Results) -> list[Picture]:
    right = results["expected"]
    names = [
        f"out{text}" if text.isdigit() else f"in{slot}"
        for slot, text in enumerate(right)
        if text[0] not in "=~"
    ]
    return _draw_rows(_call(right, names), results)


TIES = Write(
    number="3.2",
    title="do clang's job",
    task="""
        MLIR puts every read-write operand first. In CUDA's `asm`, the programmer mixes `"+f"` and `"=r"` in
        any order; then come inputs such as `"l"`; then perhaps the clobber `"~{memory}"`, which is no operand
        and which LLVM wants at the very end. Lower such a list so that every `$N` in the text still means the
        same operand. Tied inputs go in the order of their outputs. For example, `("+f", "l")` becomes
        `["=f", "l", "0"]`. The letters are `h`, `r`, `l`, `f` and `d`.
    """,
    function=without_plus,
    cases=Cases(_small_cuda_constraints, _large_cuda_constraints),
    mistakes={
        "Tied inputs forgotten. With `=` alone, the register's old value never arrives.": {" + ties": ""},
        "Ties numbered 0, 1, 2. A digit is the slot of its output, and `=` outputs take slots too.": {
            "    clobbers =": "    ties = [str(n) for n in range(len(ties))]\n    clobbers ="
        },
        "Ties after the clobber. LLVM wants every input before it.": {"ties + clobbers": "clobbers + ties"},
        "Ties before the inputs. That moves every input to another `$N`.": {
            "operands + ties": 'sorted(ties + operands, key=lambda text: text[0] != "=")'
        },
        "Every output tied. A plain `=` has no old value to pass in.": {
            'startswith("+")': 'startswith(("+", "="))'
        },
        "The `+` left in. LLVM has no such constraint.": {'text.replace("+", "=")': "text"},
    },
    hints=(
        "The result has three parts. No operand may change its position.",
        "A tied input is the position of its output, as a string. `enumerate` gives positions.",
    ),
    explanation="""
        Each `+` becomes `=` where it stands, so no placeholder moves. Its old value comes in through a new
        input whose constraint is that position. The new inputs go after the old ones, for the same reason,
        and before the clobbers.
    """,
    draw=_draw_constraints,
)


def on_entry(constraints: tuple[str, ...], arguments: tuple[int, ...]) -> list[int | None]:
    """What $0, $1, ... hold when the PTX starts; None for a register that holds nothing yet."""
    registers: list[int | None] = [None for text in constraints if not text.isdigit()]
    inputs = [(slot, text) for slot, text in enumerate(constraints) if not text.startswith("=")]
    for (slot, text), value in zip(inputs, arguments, strict=True):
        registers[int(text) if text.isdigit() else slot] = value
    return registers


def _lowered(written: Sequence[str], read: Sequence[str], ties: Sequence[int], values: Sequence[int]) -> Case:
    return (*(f"={letter}" for letter in written), *read, *map(str, ties)), tuple(
        values[: len(read) + len(ties)]
    )


def _small_calls() -> Iterator[Case]:
    counts, values = product(range(4), repeat=2), (range(10, 70, 10), range(20, -40, -10))
    for (outputs, inputs), given, letters in product(counts, values, ("rrr", "flr", "ldh", "hfd", "drf")):
        for tied in range(outputs + 1):
            for ties in permutations(range(outputs), tied):
                yield _lowered(letters[:outputs], letters[:inputs], ties, given)


def _large_call(random: Random, scale: int) -> Case:
    written, read = (random.choices([*_TYPES], k=random.randint(0, min(scale, 24))) for _ in range(2))
    ties = random.sample(range(len(written)), random.randint(0, len(written)))
    most = min(scale, 2**15 - 1)  # so that a value fits the narrowest register
    return _lowered(written, read, ties, [random.randint(-most, most) for _ in range(48)])


ENTRY = Write(
    number="3.3",
    title="do LLVM's job",
    task="""
        This is the rule that MLIR 22 trips over. You get the constraints of a lowered call (outputs, then
        inputs, then tied inputs in any order) and the values of its arguments. Say what each register holds
        on entry. A tied input has no register of its own, so `("=r", "=f", "1")` with `(7,)` gives
        `[None, 7]`. The letters are `h`, `r`, `l`, `f` and `d`, and there is no clobber.
    """,
    function=on_entry,
    cases=Cases(_small_calls, _large_call),
    mistakes={
        "Read-write values taken first, as MLIR 22 assumes. Arguments follow the order of the constraints.": {
            "zip(inputs,": "zip(sorted(inputs, key=lambda pair: not pair[1].isdigit()),"
        },
        "A register for each tied input. Its value goes into the output that the digit names.": {
            " if not text.isdigit()]": "]",
            "int(text) if text.isdigit() else slot": "slot",
        },
        "Ties assumed to be 0, 1, 2 in turn. Read the digit.": {"int(text)": "slot - len(registers)"},
        "Outputs taken for zero. A register that nothing fills holds no defined value.": {
            "[None for": "[0 for"
        },
        "Only `=r` taken for an output. Every constraint that starts with `=` is one.": {
            'not text.startswith("=")': 'text != "=r"',
            "strict=True": "strict=False",
        },
        "One-digit ties. A call can have more than ten outputs.": {"int(text)": "int(text[0])"},
    },
    hints=(
        "Which constraints take an argument? Count them, and compare with `len(arguments)`.",
        "Pair the arguments, in order, with the constraints that do not start with `=`.",
        "A letter keeps its argument in its own slot. A digit sends it to the slot with that number.",
    ),
    explanation="""
        Arguments are matched with the constraints that are not outputs, strictly in order. The tied
        constraints are last, so the read-write values must be the last arguments. Pass them first, and every
        value lands in a neighbour's register, with no error as long as the types agree.
    """,
    draw=lambda case, results: _draw_rows(_call(*case), results),
)


def number_placeholders(text: str, rw: int, w: int, r: int) -> str:
    counts = {"rw": rw, "w": w, "r": r}
    names = [f"{role}{n}" for role in counts for n in range(counts[role])]
    for slot, name in enumerate(names):
        text = text.replace("{$" + name + "}", f"${slot}")
    return text


def operation(text: str, rw: int, w: int, r: int) -> InlinePtx:
    return InlinePtx(text, ("i32",) * rw, ("i32",) * w, ("i32",) * r)


def _validate(text: str, rw: int, w: int, r: int) -> None:
    require(all(0 <= count <= 64 for count in (rw, w, r)), "each count is between 0 and 64")
    names = operation(text, rw, w, r).types
    for match in PLACEHOLDER.finditer(text):
        require(match[1] + match[2] in names, f"there is no operand `{match[0]}`")
    require("$" not in PLACEHOLDER.sub("", text), "a `$` may appear only in a placeholder such as `{$r0}`")


def _small_texts() -> Iterator[Case]:
    for counts in product(range(3), range(3), range(13)):
        for name in operation("", *counts).types:
            yield (f"{{${name}}}", *counts)


def _large_text(random: Random, scale: int) -> Case:
    counts = [random.randint(1, min(scale, 20)) for _ in range(3)]
    used = ", ".join(f"{{${name}}}" for name in random.choices([*operation("", *counts).types], k=4))
    return (f"op {{{used}}}, %tid.x;", *counts)


REVIEW = Review(
    number="3.4",
    title="review three patches",
    task="""
        This numbers the placeholders of an op with `rw` read-write, `w` written and `r` read operands. Every
        `$` in the text belongs to a placeholder, and every placeholder names an operand that exists.
    """,
    name="placeholder_review",
    function=number_placeholders,
    patches=(
        Patch(
            "Visit only the operands that the text mentions.",
            {
                "slot, name in enumerate(names):": 'name in [name for name in names if "$" + name in text]:\n'
                "        slot = names.index(name)"
            },
        ),
        Patch(
            "Go backwards, in case one name is the start of another.",
            {"in enumerate(names)": "in reversed(list(enumerate(names)))"},
        ),
        Patch(
            "Take the braces off the placeholders first; the rest is then a plain rename.",
            {
                "    for slot,": "    for name in names:\n"
                '        text = text.replace("{$" + name + "}", "$" + name)\n'
                "    for slot,",
                '"{$" + name + "}", f"${slot}"': '"$" + name, f"${slot}"',
            },
        ),
    ),
    example=("add.s32 {$w0}, {$r0}, {$r1};", 0, 1, 2),
    validate=_validate,
    cases=Cases(_small_texts, _large_text),
    hints=(
        "MLIR 22 goes wrong when the text skips an operand. "
        "Does any of these really number by what it has seen?",
        "What does the closing brace do for the search? A matrix instruction can have dozens of operands.",
        "`$r1` is the start of `$r10`. "
        "Choose the counts so that the accident does not give the right number.",
    ),
    explanation="""
        A looks like MLIR 22's fault, but it still takes each slot from the full list, so it is right. B is
        needless and harmless: with its closing brace, no placeholder is the start of another. C removes that
        brace, so the rename of `$r1` also eats the start of `$r10`. With no outputs, that happens to give
        `$10` anyway; with one, it gives `$20`.
    """,
    draw=lambda case, results: _draw_rows(
        lower(operation(*case)), {name: text.split() for name, text in results.items()}
    ),
)

EXERCISES = PREDICT, TIES, ENTRY, REVIEW, SIGNS, ARGUMENT_ORDER
