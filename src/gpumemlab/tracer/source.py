"""What the CUDA source of a kernel tells, that its PTX no longer does."""

import re
from dataclasses import dataclass
from enum import Enum

from gpumemlab.ir.ptx import without_comments
from gpumemlab.ir.ptx_module import closing_brace


class Returns(Enum):
    """A thread may return before a barrier, but must not go round it. In PTX the two can look alike."""

    NEVER = "so a thread that ends without reaching a barrier went round it"
    AT_ONCE = "so a thread went round a barrier if it wrote memory in the code that follows"
    AFTER_WORK = "which the compiler may merge with the code that follows, so nothing can be told"


@dataclass(frozen=True)
class Source:
    """The defaults are for PTX with no source."""

    parameters: tuple[str, ...] = ()
    returns: Returns = Returns.AT_ONCE
    has_structs: bool = True  # whose padding may be copied


def read_source(cuda: str, kernel: str) -> Source:
    """A kernel that is overloaded, or made by a macro, is judged by the whole file."""
    code = without_comments(cuda)
    found = list(re.finditer(rf"__global__[^;{{]*?\b{re.escape(kernel)}\s*\(([^()]*)\)\s*\{{", code))
    parameters: tuple[str, ...] = ()
    body = code
    if len(found) == 1:
        macros = re.findall(r"#\s*define(?:.*\\\s*\n)*.*", code)
        body = "\n".join([code[found[0].end() : closing_brace(code, found[0].end())], *macros])
        parameters = tuple(found[0][1].split(","))
    returns = Returns.NEVER
    if re.search(r"[;}]\s*return\s*;(?!\s*$)|\bgoto\b", body):
        returns = Returns.AFTER_WORK
    elif re.search(r"\breturn\b", body) or re.search(r"\bexit\s*;", code):
        returns = Returns.AT_ONCE
    return Source(parameters, returns, bool(re.search(r"\b(?:struct|class|union)\b", code)))
