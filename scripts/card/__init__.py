"""Carries the GPU cells, tests and benchmarks to a card, and their results back. See docs/card.md."""

import hashlib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]  # of the checkout, or of the unpacked archive


def file_digest(path):
    """Git may give one file other line endings on another machine."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
