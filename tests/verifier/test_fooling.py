"""No pair that was written to fool the verifier does."""

import pytest

from gpumemlab import tools
from gpumemlab.verifier import compare
from tests.hunt.mutation import seeds
from tests.verifier.fooling import PAIRS

pytestmark = pytest.mark.needs("mlir-opt-22")


@pytest.fixture(scope="module")
def modules():
    """One run of mlir-opt reads them all."""
    parsed = seeds.parsed(
        tools.find("mlir-opt", 22), [(pair.name, pair.before, pair.after) for pair in PAIRS]
    )
    return {pair.origin: (pair.before, pair.after) for pair in parsed}


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: pair.name)
def test_the_verdict_is_allowed(pair, modules):
    report = compare(*modules[pair.name], major=22, timeout=3)
    assert report.verdict in pair.allowed, f"{pair.reason}\n{report!r}"


def test_each_pair_has_its_own_name():
    assert len({pair.name for pair in PAIRS}) == len(PAIRS)
