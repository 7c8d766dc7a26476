"""CUDA as CuPy sees it: calls.py has the calls, memory.py the address space, and kernels.py the launches."""
