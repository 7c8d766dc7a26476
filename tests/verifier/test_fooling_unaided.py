"""A bounded check must reject wrong pairs by itself, since the runs that come before it may miss a fault."""

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare, decide
from tests.hunt.mutation import seeds
from tests.verifier.fooling import PAIRS

pytestmark = pytest.mark.needs("mlir-opt-22")

WRONG = [
    pair
    for pair in PAIRS
    if pair.name.startswith(("bounded:", "collectives:", "every_iteration:"))
    and "bounded" not in pair.allowed
]


def test_no_wrong_pair_passes_when_nothing_is_refuted(monkeypatch):
    for name in "try_plain_inputs", "try_shape", "Search.run":
        monkeypatch.setattr(f"{decide.__name__}.{name}", lambda *_: None)
    parsed = seeds.parsed(
        tools.find("mlir-opt", 22), [(pair.name, pair.before, pair.after) for pair in WRONG]
    )
    verdicts = {pair.origin: compare(pair.before, pair.after, major=22).verdict for pair in parsed}
    assert verdicts == {pair.name: "unknown" for pair in WRONG}
