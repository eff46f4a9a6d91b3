"""Write reference.md from the commands' help and the functions' signatures: make docs"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

import typer

from voxveil.cli import app

PAGE = Path(__file__).with_suffix(".md")
_START = """# Reference

`make docs` writes this page. Each command has a Python function with the same options, in which `-`
is `_`. Progress goes to stderr. The exit code is 0 if all was done, 1 if some input failed, and 2
for a wrong call. Functions raise `voxveil.VoxveilError`, or one of its kinds such as `UsageError`,
`InputError`, `UnclearError`, `OutputError`, `LeakError` and `ModelError`.
"""
_OTHERS = [
    "anonymize_array",
    "Report",
    "Method",
    "Conversion",
    "Segment",
    "TimeMap",
    "TimeMap.forward",
    "TimeMap.back",
    "activity.encode_blocks",
    "activity.read_vectors",
    "activity.Model.load",
    "asr.Encoder",
    "asr.Encoder.encode",
    "asr.Decoder",
    "asr.Decoder.decode",
    "asr.Encoding.parse",
    "asr.application",
]


def _signature(name: str) -> str:
    """Leave out types and defaults, and put what is optional in brackets."""
    shown = []
    for one in inspect.signature(resolve_name(f"voxveil:{name}")).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in shown:
            shown.append("*")
        optional = one.default is not one.empty and one.kind is not one.KEYWORD_ONLY
        shown.append(
            f"[{one.name}]" if optional else "**" * (one.kind is one.VAR_KEYWORD) + one.name
        )
    return f"`voxveil.{name}({', '.join(shown).removeprefix('self, ')})`"


def _summary(name: str) -> str:
    return inspect.getdoc(resolve_name(f"voxveil:{name}")).splitlines()[0]


def _commands(group, path: tuple[str, ...] = ()) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, (*path, name))
            continue
        yield f"## `voxveil {' '.join((*path, name))}`\n\n{command.help}\n"
        yield f"{_signature('.'.join((*path, name)))}\n\n| | | Default |\n|---|---|---|"
        for one in command.params:
            named = one.param_type_name == "option"
            title = ", ".join(one.opts + one.secondary_opts) if named else ""
            title = f"{title} {one.metavar or ''}".strip().replace("|", r"\|") or one.name.upper()
            default = one.show_default if isinstance(one.show_default, str) else one.default
            shown = "needed" if one.required else f"`{default}`" if default else ""
            yield f"| `{title}` | {one.help or ''} | {shown} |"
        yield ""


def text() -> str:
    others = (f"| {_signature(name)} | {_summary(name)} |" for name in _OTHERS)
    last = "## Only in Python\n\n| | |\n|---|---|"
    return "\n".join([_START, *_commands(typer.main.get_command(app)), last, *others, ""])


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
