"""Gives up early on a loop or a launch whose first turns show that it is too long to run."""

import time

from gpumemlab.verifier.semantics.world import World
from gpumemlab.verifier.smt.clock import OutOfTime
from gpumemlab.verifier.smt.limits import TooLarge

TELLING_STEPS = 4_000  # fewer say little about the rest


class Pace:
    def __init__(self, world: World, turns: int) -> None:
        self._world, self._turns, self._done = world, turns, 0
        self._steps, self._time = world.steps, time.monotonic()

    def begin_turn(self) -> None:
        """Turns may grow shorter, as in a triangle, so the rest is taken to be half as dear."""
        world = self._world
        if self._done and (steps := world.steps - self._steps) > TELLING_STEPS:
            rest = (self._turns - self._done) / self._done / 2
            if steps * rest > world.most_steps:
                raise TooLarge(f"a run of more than {world.most_steps:,} steps")
            if (time.monotonic() - self._time) * rest > world.clock.left():
                raise OutOfTime
        self._done += 1
