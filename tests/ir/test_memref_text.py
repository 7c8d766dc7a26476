import pytest
import sympy

from gpumemlab import InputError, MemRef

SIZE0, SIZE1, STRIDE0, OFFSET = sympy.symbols("size0 size1 stride0 offset", integer=True)


@pytest.mark.parametrize(
    ("text", "view"),
    [
        ("memref<2x3xf16, strided<[6, 1], offset: 7>>", MemRef((2, 3), (6, 1), 7, 2)),
        (" memref<2 x 3 x ui8,\n strided<[ -6,1 ],offset:7>, 3 : i32>\n", MemRef((2, 3), (-6, 1), 7, 1)),
        ("memref<index, strided<[], offset: ?>>", MemRef((), (), OFFSET, 8)),
        ("memref<?x?x4xi1>", MemRef((SIZE0, SIZE1, 4), (4 * SIZE1, 4, 1), 0, 1)),
        ("memref<?x2xbf16, strided<[?, 1]>>", MemRef((SIZE0, 2), (STRIDE0, 1), 0, 2)),
        ("memref<0x4xvector<3xsi32>, #gpu.address_space<workgroup>>", MemRef.dense((0, 4), 16)),
        (
            "memref<2x3xcomplex<f64>, affine_map<(d0, d1) -> (d0 + d1 * 2 + 5)>>",
            MemRef((2, 3), (1, 2), 5, 16),
        ),
        ("memref<8xf8E4M3FN>", MemRef.dense((8,), 1)),
        ("memref<2xvector<8xf4E2M1FN>, #llvm.address_space<3>>", MemRef.dense((2,), 4)),
        ("memref<2xvector<2x2x3xf32>>", MemRef.dense((2,), 64)),
        ("memref<2x3xf32, affine_map<(d0, d1) -> (d0, d1)>>", MemRef.dense((2, 3))),
        ("memref<2x3xf32, affine_map<(i, j)[n] -> (i * n + j)>>", MemRef((2, 3), (STRIDE0, 1))),
    ],
)
def test_types_are_read(text, view):
    assert MemRef.parse(text) == view


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tensor<2xf32>", "as a memref type"),
        ("memref<*xf32>", "unranked"),
        ("memref<-2xf32>", "element type"),
        ("memref<2x!my.type>", "element type '!my.type'"),
        ("memref<2xf32, #map>", "alias"),
        ("memref<2x3xf32, strided<[1]>>", "same length"),
        ("memref<2xf32, strided<[a]>>", "cannot read the layout"),
        ("memref<8xf32, affine_map<(d0) -> (d0 mod 2)>>", "not one strided layout"),
        ("memref<8xf32, affine_map<(d0) -> (d0 * d0)>>", "not an affine map"),
        ("memref<8xf32, affine_map<(d0) -> (d1)>>", "not an affine map"),
    ],
)
def test_other_text_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=cause):
        MemRef.parse(text)
