import pytest

from gpumemlab.errors import InputError
from gpumemlab.lint import lint_paths

BAD = 'asm("add.s32 %0, %0, 1;" : "=r"(a));'


@pytest.fixture
def lint(tmp_path):
    def lint_python(text):
        (tmp_path / "a.py").write_bytes(text.encode())
        return lint_paths(tmp_path / "a.py")

    return lint_python


@pytest.mark.parametrize(
    "text",
    [
        f"k = RawKernel(r'''\nvoid f() {{ // no asm\n{BAD} }}''')",
        f"\ufeffk = '''\r\n\r\n{BAD}'''",
        f"k = '''\\\nvoid f() {{\\n\\n\\\n{BAD} }}'''",
        f"k = ('void f() {{ // é\\n'\n  # an asm\n  '{BAD} }}')",
        f"k = f'''\nvoid {{name}}() {{{{\n{BAD} }}}}'''",
        f"'''{BAD}'''\n# {BAD}\nwasm = '{BAD}'",
    ],
)
def test_a_kernel_string_has_the_lines_of_its_file(lint, text):
    assert [(found.line, found.rule) for found in lint(text).findings] == [(3, "read-before-write")]


@pytest.mark.parametrize(
    "text",
    [
        """k = f'asm("{op} %0, 1;" : "=r"(a));'""",
        """k = 'asm("mov.b32 %%0, %d;" : "=r"(a));' % 1""",
        """k = 'asm("mov.b32 {target}, 1;" : "=r"(a));'""",
        """k = 'asm("mov.b32 $target, 1;" : "=r"(a));'""",
        """k = 'asm("mov.b32 ' + target + ', 1;" : "=r"(a));'""",
        """k = 'asm("mov.b32 TARGET, 1;" : "=r"(a));'.replace("TARGET", "%0")""",
        "tl.inline_asm_elementwise(text(), '=r', [], tl.int32, True, 1)",
        "A = 'mov.b32 $1, 0;'\nA += more\ntl.inline_asm_elementwise(A, '=r,r', [x], tl.int32, True, 1)",
    ],
)
def test_what_python_fills_in_is_not_checked(lint, text):
    report = lint(text)
    assert (report.checked, len(report.not_checked), report.findings) == (0, 1, [])


@pytest.mark.parametrize(
    ("ptx", "constraints", "is_pure", "expected"),
    [
        ("shr.u32 $0, $0, 1;", "=r,r", True, ["$0 is read by `shr.u32`"]),
        ("shr.u32 $0, $0, 1;", "=r,0", True, []),
        ("add.s64 $0, ${1}, 1;", "=l, r", True, ['$1 is "r", a 32-bit register']),
        ("{ .reg .b32 %r<2>; mov.u32 %r1, %tid.x; mov.u32 $0, %r1; }", "=r", True, []),
        ("ld.acquire.gpu.u32 $0, [$1];", "=r,l", True, ["the compiler may drop"]),
        ("st.release.gpu.u32 [$1], 1;", "=r,l,~{memory}", False, []),
    ],
)
def test_triton(lint, ptx, constraints, is_pure, expected):
    call = f"tl.inline_asm_elementwise(PTX, constraints={constraints!r}, args=[x], is_pure={is_pure})"
    report = lint(f"PTX = {ptx!r}\n{call}")
    assert report.checked == 1 and len(report.findings) == len(expected)
    for found, opening in zip(report.findings, expected, strict=True):
        # LLVM has no "+", so that advice would not compile.
        assert found.line == 2 and found.message.startswith(opening) and '"+' not in found.message


@pytest.mark.parametrize("words", ["Never write ", "For example: ", "such as `"])
def test_a_statement_quoted_in_prose_is_no_kernel(lint, words):
    assert not lint(f"HELP = '{words}{BAD}'").findings
    assert lint(f"CODE = 'if (a) b(); else {BAD}'").findings


def test_invalid_python_is_named(lint):
    with pytest.raises(InputError, match=r"not valid Python.*line 2"):
        lint(f"k = '{BAD}'\nprint k")
