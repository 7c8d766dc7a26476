"""The ways in which a function can be beyond the verifier."""


class Unsupported(Exception):
    """The function does something that the verifier cannot model. The message names it."""


class TooLarge(Unsupported):
    """It is past one of the stated limits."""
