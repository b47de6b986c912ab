"""Double precision for one call at a time, leaving JAX's global setting alone."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def in_float64(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Run ``function`` with 64-bit types enabled."""

    @functools.wraps(function)
    def wrapped(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        with jax.enable_x64(True):
            return function(*args, **kwargs)

    return wrapped
