"""The voice methods, one module each."""

import inspect
import re
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from voxveil.errors import UsageError, check_choice
from voxveil.methods.base import Method, Steps, Wrapped

__all__ = ["METHODS", "Method", "Steps", "find_method"]

METHODS: dict[str, str | Callable[..., Steps]] = {
    "neural": "voxveil.methods.neural:Neural",
    "xvector": "voxveil.methods.baselines.xvector:XVector",
    "dsr": "voxveil.methods.baselines.dsr:Dsr",
    "vtln": "voxveil.methods.baselines.vtln:Vtln",
    "voicemask": "voxveil.methods.baselines.voicemask:VoiceMask",
    "mcadams": "voxveil.methods.baselines.mcadams:McAdams",
}
"""Each method's class, or where to import it from. Its keyword arguments are its options."""


def find_method(method: str | Steps, *, intonation: bool = False) -> Method[Any]:
    """Return the caller's own method, or the one named as in `vtln:classes=16,pool=FILE`.

    With `intonation` it is one that keeps the melody, as the baselines always do.
    """
    if isinstance(method, str):
        method = _make(method, intonation)
    elif intonation:
        raise UsageError("only voxveil's own methods can be asked to keep intonation")
    return method if isinstance(method, Method) else Wrapped(method)


def _make(named: str, intonation: bool) -> Steps:
    name, _, rest = named.partition(":")
    check_choice("method", name, METHODS)
    make = resolve_name(entry) if isinstance(entry := METHODS[name], str) else entry
    known, options = inspect.signature(make).parameters, {}
    if rest:
        for setting in re.split(r",\s*(?=\w+=)", rest):
            option, equals, options[option] = setting.partition("=")
            if option not in known or not equals:
                takes = ", ".join(f"{option}=..." for option in known) or "no options"
                raise UsageError(f"{name} takes {takes}, not {setting!r}")
    if intonation and "keep" in known:
        options["keep"] = "intonation"
    return make(**options)
