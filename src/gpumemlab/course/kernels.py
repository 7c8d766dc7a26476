"""Makes Jupyter run the notebooks in the Python that has the kit."""

import shutil
import sys
from pathlib import Path

from ipykernel.kernelspec import RESOURCES, get_kernel_dict
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpec, KernelSpecManager, NoSuchKernel


class Kernels(KernelSpecManager):
    """The notebooks ask for "python3", which `ipykernel install --user` points at some other Python."""

    def find_kernel_specs(self) -> dict[str, str]:
        return super().find_kernel_specs() | {NATIVE_KERNEL_NAME: str(RESOURCES)}

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        if kernel_name.lower() == NATIVE_KERNEL_NAME:
            return KernelSpec(resource_dir=str(RESOURCES), **get_kernel_dict())
        return super().get_kernel_spec(kernel_name)


def other_python() -> str | None:
    """The interpreter that Jupyter would use if it were started directly, unless that is this one."""
    try:
        command = KernelSpecManager().get_kernel_spec(NATIVE_KERNEL_NAME).argv[0]
    except (NoSuchKernel, ValueError, LookupError):
        return None
    # Jupyter reads these names as "the Python that I run in".
    if command in ("python", "python3", f"python3.{sys.version_info.minor}"):
        return None
    # A venv's interpreter is a link to another's, so it is the folders that tell them apart.
    folder = Path(shutil.which(command) or command).parent
    return None if folder.resolve() == Path(sys.executable).parent.resolve() else str(command)
