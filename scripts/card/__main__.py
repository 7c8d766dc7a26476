"""Runs the GPU cells, tests and benchmarks on a card, which may be another machine's. See docs/card.md."""

import argparse
import subprocess
import sys
from pathlib import Path

from gpumemlab.errors import GpumemlabError, GpuUnavailable
from gpumemlab.gpu.probe import probe
from scripts.card import ROOT
from scripts.card.cells import gpu_cells
from scripts.card.pack import pack
from scripts.card.take import read_result, take

ARCHIVE, RESULT = ROOT / "dist" / "card.pyz", ROOT / "dist" / "card-result.json"


def pack_command(archive):
    pack(archive, gpu_cells())
    print(f"{archive}: {archive.stat().st_size / 1e6:.1f} MB. On the card, run: python {archive.name}")
    return 0


def take_command(result):
    return take(read_result(result), gpu_cells())


def check_command():
    if not probe().is_card:
        raise GpuUnavailable(f"This needs a card, but {probe().problem or 'the device is a stand-in'}.")
    cells = gpu_cells()
    pack(ARCHIVE, cells)
    RESULT.unlink(missing_ok=True)
    subprocess.run([sys.executable, ARCHIVE, RESULT], check=False)
    return take(read_result(RESULT), cells)


def main():
    parser = argparse.ArgumentParser(prog="python -m scripts.card", description=__doc__)
    commands = parser.add_subparsers(required=True)
    packing = commands.add_parser("pack", help="write the archive that runs on the card")
    packing.add_argument("archive", nargs="?", type=Path, default=ARCHIVE)
    packing.set_defaults(command=pack_command)
    taking = commands.add_parser("take", help="take in the recordings and figures of a result file")
    taking.add_argument("result", type=Path)
    taking.set_defaults(command=take_command)
    checking = commands.add_parser("check", help="pack, run on this machine's card, and take in")
    checking.set_defaults(command=check_command)
    options = vars(parser.parse_args())
    try:
        return options.pop("command")(**options)
    except (GpumemlabError, OSError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
