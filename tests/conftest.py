import pytest

from gpumemlab import tools


@pytest.fixture
def patched_compiler(tmp_path):
    """Makes an mlir-opt that runs a shell snippet when asked for a pass, and is otherwise the real one."""

    def make(snippet):
        path = tmp_path / "patched tools" / "mlir-opt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            f'#!/bin/sh\nreal="{tools.find("mlir-opt").path}"\n'
            f'case "$*" in *sroa*|*decompose*) {snippet};; *) exec "$real" "$@";; esac\n'
        )
        path.chmod(0o755)
        return path

    return make
