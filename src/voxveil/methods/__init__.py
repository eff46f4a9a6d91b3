"""The voice methods, one module each."""

from collections.abc import Callable
from functools import cache
from typing import Any

from voxveil.errors import UsageError
from voxveil.methods.base import Method
from voxveil.methods.mcadams import McAdams
from voxveil.methods.neural import Neural

__all__ = ["METHODS", "Method", "find_method"]

METHODS: dict[str, Callable[[], Method[Any]]] = {"neural": cache(Neural), "mcadams": McAdams}


def find_method(method: str | Method[Any]) -> Method[Any]:
    """Return the method of that name, or the caller's own."""
    if not isinstance(method, str):
        return method
    if method not in METHODS:
        raise UsageError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method]()
