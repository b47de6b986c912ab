"""Refusals that come before any work: bad settings, and problems that a method cannot handle."""

import numpy as np


class Unsuitable(ValueError):
    """A method cannot handle this model or this size. The message names one that can."""


def require_whole(least: int = 1, **settings: object) -> None:
    for name, value in settings.items():
        if not (isinstance(value, int | np.integer) and value >= least):
            raise ValueError(f"{name} is {value!r}; give a whole number of at least {least}")
