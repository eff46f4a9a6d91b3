"""The voice methods, one module each."""

import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from voxveil.errors import UsageError
from voxveil.methods.base import Method
from voxveil.methods.dsr import Dsr
from voxveil.methods.mcadams import McAdams
from voxveil.methods.neural import Neural
from voxveil.methods.voicemask import VoiceMask
from voxveil.methods.vtln import Vtln
from voxveil.methods.xvector import XVector

__all__ = ["METHODS", "Method", "find_method", "weakness"]

METHODS: dict[str, Callable[..., Method[Any]]] = {
    "neural": cache(Neural),
    "xvector": XVector,
    "dsr": Dsr,
    "vtln": Vtln,
    "voicemask": VoiceMask,
    "mcadams": McAdams,
}
BROKEN = ("xvector", "dsr", "vtln", "voicemask", "mcadams")
"""The methods in whose output our audit finds the speaker from one utterance."""


def find_method(method: str | Method[Any]) -> Method[Any]:
    """Return the caller's own method, or the one named as in `vtln:classes=16,pool=FILE`."""
    if not isinstance(method, str):
        return method
    name, _, rest = method.partition(":")
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    known, options = inspect.signature(METHODS[name]).parameters, {}
    for setting in re.split(r",\s*(?=\w+=)", rest) if rest else ():
        option, equals, options[option] = setting.partition("=")
        if option not in known or not equals:
            takes = ", ".join(f"{option}=..." for option in known) or "no options"
            raise UsageError(f"{name} takes {takes}, not {setting!r}")
    return METHODS[name](**options)


def weakness(method: str | Method[Any]) -> str:
    """Say in a line what our audit finds against one of our methods."""
    name = method.partition(":")[0] if isinstance(method, str) else ""
    if name in BROKEN:
        return f"Our audit breaks {name}: use it as a baseline, never to protect someone."
    return "Our audit can link speakers from several utterances." if name == "neural" else ""
