"""The voice methods, one module each."""

import inspect
import re
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from voxveil.errors import UsageError
from voxveil.methods.base import Method

__all__ = ["METHODS", "Method", "find_method", "keeping_intonation"]

METHODS: dict[str, str | Callable[..., Method[Any]]] = {
    "neural": "voxveil.methods.neural:Neural",
    "xvector": "voxveil.methods.xvector:XVector",
    "dsr": "voxveil.methods.dsr:Dsr",
    "vtln": "voxveil.methods.vtln:Vtln",
    "voicemask": "voxveil.methods.voicemask:VoiceMask",
    "mcadams": "voxveil.methods.mcadams:McAdams",
}
"""Each method's class, or where to import it from. Its keyword arguments are its options."""


def find_method(method: str | Method[Any]) -> Method[Any]:
    """Return the caller's own method, or the one named as in `vtln:classes=16,pool=FILE`."""
    if not isinstance(method, str):
        return method
    name, _, rest = method.partition(":")
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    make = resolve_name(entry) if isinstance(entry := METHODS[name], str) else entry
    known, options = inspect.signature(make).parameters, {}
    for setting in re.split(r",\s*(?=\w+=)", rest) if rest else ():
        option, equals, options[option] = setting.partition("=")
        if option not in known or not equals:
            takes = ", ".join(f"{option}=..." for option in known) or "no options"
            raise UsageError(f"{name} takes {takes}, not {setting!r}")
    found: Method[Any] = make(**options)
    return found


def keeping_intonation(method: str | Method[Any]) -> str | Method[Any]:
    """Name the default's variant that keeps it. The baselines always do."""
    if not isinstance(method, str):
        raise UsageError("only voxveil's own methods can be asked to keep intonation")
    return "neural:keep=intonation" if method == "neural" else method
