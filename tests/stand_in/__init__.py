"""A stand-in for CUDA, on which real CuPy and NVRTC run with no GPU: `python -m tests.stand_in COMMAND...`.

    build.py                 compiles the two native parts, once
    forward.c                a libcuda.so.1 that hands each call to Python
    overlay/cupy_backends    makes CuPy load those parts
    overlay/stand_in_cuda    answers the calls, and launches kernels with gpumemlab's tracer

Every call finishes before it returns. So the stand-in says nothing of stream order or of speed, and its
rules for registering memory are a reading of CUDA's, which only a card can confirm.
"""
