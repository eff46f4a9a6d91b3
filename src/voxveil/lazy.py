"""Public names that are imported at their first use, so that a command loads only what it needs."""

from collections.abc import Callable, Mapping
from importlib import import_module

from voxveil.errors import needs_extra


def importer(
    package: str, modules: Mapping[str, str], *, extra: str
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return the package's `__getattr__` and `__dir__`. `modules` says where each name is."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with needs_extra(extra):
            module = import_module(f"{package}.{modules[name]}")
        return module if modules[name] == name else getattr(module, name)

    return find, lambda: sorted({*vars(import_module(package)), *modules})
