import sympy

from gpumemlab.views.formulas import Formulas


def test_a_product_has_a_sign_and_symbols_keep_their_spelling():
    i, stride0 = sympy.symbols("i stride0")
    shown = Formulas({"index": i * stride0, "strides": (stride0, 1)})
    assert repr(shown) == "index = i*stride0\nstrides = (stride0, 1)"
    assert r"\text{index} &= \mathrm{i} \cdot \mathrm{stride0}" in shown._repr_latex_()
