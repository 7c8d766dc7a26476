import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "gpu.md"


@pytest.mark.stand_in("the archive for a card carries no docs")
def test_the_examples_of_the_gpu_page_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, names)
    assert names["frames"].sum() == names["frames"][::-2, 100:200].size
    assert names["device"].get().tobytes() == names["host"].tobytes()
    assert names["planes"].shape == (64, 3, 224, 224)
