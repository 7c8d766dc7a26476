"""`gpumemlab doctor`."""

import platform
import sys
from importlib.metadata import version


def doctor() -> None:
    """Show what is installed, what will run live, and the commands that add the rest."""
    from rich.console import Console
    from rich.table import Column, Table

    from gpumemlab.course.inventory import inventory
    from gpumemlab.course.kernels import other_python

    found = inventory()
    console = Console(markup=False, highlight=False)
    print(f"gpumemlab {version('gpumemlab')} on Python {platform.python_version()} ({sys.executable})")
    table = Table(*(Column(title, overflow="fold") for title in found.header), box=None)
    for row in found.rows:
        table.add_row(*row)
    console.print(table)
    console.print("Every lesson runs as it stands. A recording covers only the lesson's own input.")
    if other := other_python():
        console.print(
            f"Your Jupyter kernel python3 is another Python, {other}, which may lack the kit. "
            "Open the course with `gpumemlab lab`, which always uses this Python."
        )
    if found.remedies:
        print("To run the rest live:", *found.remedies, sep="\n  ")
