"""CUDA's error codes. The runtime and the driver give these the same numbers."""

from enum import IntEnum


class Status(IntEnum):
    cudaErrorInvalidValue = 1
    cudaErrorMemoryAllocation = 2
    cudaErrorInvalidDevice = 101
    cudaErrorDeviceUninitialized = 201
    cudaErrorInvalidPtx = 218
    cudaErrorSymbolNotFound = 500
    cudaErrorIllegalAddress = 700
    cudaErrorHostMemoryAlreadyRegistered = 712
    cudaErrorHostMemoryNotRegistered = 713
    cudaErrorMisalignedAddress = 716
    cudaErrorLaunchFailure = 719
    cudaErrorNotSupported = 801
    cudaErrorUnknown = 999


class Refused(Exception):
    """The call returns `status`, and CuPy's exception shows `reason`."""

    def __init__(self, status, reason):
        self.status, self.reason = status, reason


class Faulted(Refused):
    """A kernel went wrong. As on a card, the context is of no more use."""
