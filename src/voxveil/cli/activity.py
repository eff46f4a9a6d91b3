"""voxveil activity"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, Force, call, given, print_json, say, table
from voxveil.errors import UsageError

if TYPE_CHECKING:
    from voxveil.activity.study.result import Sweep

Corpus = Annotated[
    Path, Argument(help="A folder with a subfolder an activity, a CSV or the DCASE layout.")
]
ModelFile = Annotated[Path | None, Option(help="Needed: a file from `voxveil activity train`.")]
Preset = Annotated[str, Option(help="default, or paper for the settings of Nelus et al. 2019.")]
Speech = Annotated[
    list[Path] | None, Option(help="Other speech for the encoder to train on. Can be repeated.")
]
Authority = Annotated[Path | None, Option(help="The certificate that signed the broker's.")]

_BROKER = "mqtts://USER@HOST:PORT or mqtt://...; the password is in VOXVEIL_MQTT_PASSWORD."
_log = partial(say, aside=True)


def train(
    corpus: Corpus,
    out: Annotated[Path, Option(help="The model file.")] = Path("activity.model"),
    preset: Preset = "default",
    beta: Annotated[float | None, Option(help="The weight of the information bound.")] = None,
    speech: Speech = None,
    adversary: Annotated[
        bool, Option("--adversary", help="Also train against a network that learns its speakers.")
    ] = False,
    talk: Annotated[
        list[str] | None, Option(help="Report talk as this activity, or none. Can be repeated.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on your own recordings."""
    result = call(voxveil.activity.train, locals())
    for warning in result.warnings:
        _log(f"warning: {warning}")
    if as_json:
        return print_json(asdict(result))
    say(f"Wrote {out}: model {result.identity}, with a vector for each {result.seconds} s.")
    say(f"Activities: {', '.join(result.labels)}.")
    say(f"F1 on the validation recordings: {result.validation_f1:.0%}; new ones will score less.")
    if result.voiced:
        return say(f"Talk is reported as: {', '.join(result.voiced)}. --talk changes that.")
    return say("This preset has no voice gate, so its vectors can identify speakers.")


def encode(
    audio: Annotated[
        str, Argument(help="A file; - for raw 16-bit samples on stdin; mic or mic:DEVICE.")
    ],
    vectors: Annotated[str | None, Argument(help="The file to write, or - for stdout.")] = None,
    model: ModelFile = None,
    rate: Annotated[int | None, Option(help="Of stdin or the microphone (16000).")] = None,
    channels: Annotated[int | None, Option(help="Of stdin or the microphone (1).")] = None,
    broker: Annotated[str | None, Option(help=_BROKER)] = None,
    cafile: Authority = None,
    room: Annotated[str | None, Option(help="The room that the hub reports on.")] = None,
    sensor: Annotated[str | None, Option(help="This sensor's name (the host's).")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Be a sensor: turn sound into noisy vectors, and store or send them."""
    if as_json and vectors == "-":
        raise UsageError("--json and the vectors cannot share standard output")
    result = voxveil.activity.encode(**given(locals()), log=_log)
    for warning in result.warnings:
        _log(f"warning: {audio}: {warning}")
    if as_json:
        return print_json(asdict(result))
    return say(f"Made {result.vectors} vectors, {result.size} bytes.", aside=vectors == "-")


def classify(
    vectors: Annotated[Path, Argument(help="A file from `voxveil activity encode`.")],
    out: Annotated[Path | None, Argument(help="The CSV file; the plot goes beside it.")] = None,
    model: ModelFile = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Turn stored vectors into a timeline."""
    result = voxveil.activity.classify(vectors, out, model=model, force=force)
    if as_json:
        return print_json({"table": result.table, "plot": result.plot, "seconds": result.seconds})
    table([("Activity", "Seconds"), *((k, f"{v:.1f}") for k, v in result.seconds.items())], words=1)
    return say(f"Wrote {result.table} and {result.plot}.")


def serve(
    broker: Annotated[str, Argument(help=_BROKER)],
    model: ModelFile = None,
    cafile: Authority = None,
) -> None:
    """Be the hub: classify the sensors' vectors, and tell Home Assistant each room's activity."""
    voxveil.activity.serve(broker, model=model, cafile=cafile, log=_log)


def sweep(
    corpus: Corpus,
    attack: Annotated[Path, Option(help="Speech to attack, with a subfolder a speaker.")],
    beta: Annotated[list[float] | None, Option(help="Try this beta. Can be repeated.")] = None,
    seeds: Annotated[int, Option(help="Trainings on each fold.")] = 3,
    fold: Annotated[list[int] | None, Option(help="Only this fold. Can be repeated.")] = None,
    preset: Preset = "default",
    speech: Speech = None,
    budget: Annotated[float, Option(help="Points of F1 above chance for an attacker.")] = 5,
    out: Annotated[Path, Option(help="The folder for the figure.")] = Path("voxveil-sweep"),
    as_json: AsJson = False,
) -> None:
    """Measure what each beta costs in activity F1, and what an eavesdropper learns."""
    result = call(voxveil.activity.sweep, locals())
    if as_json:
        return print_json(result.as_json())
    _show(result)
    return say(f"The figure is {out / 'sweep.png'}, and all intervals are in {out / 'sweep.json'}.")


def _show(result: "Sweep") -> None:
    rows: list[tuple[str, ...]] = [
        ("", "", "Activity", "Speaker F1", "", "Noisy", "Brief", "Open-set EER", "", "Bits,"),
        ("Design", "Beta", "F1", "1 vector", "30", "30", "30", "1 vector", "30", "bound"),
    ]
    for point in result.points:
        figures = (point.activity, *point.attacks.values(), *point.eers.values())
        shares = [f"{100 * figure.value:.1f}" for figure in figures] + [""] * (2 - len(point.eers))
        bits = f"{point.bits.estimate:.1f}, {point.bits.bound:.1f}" if point.bits else ""
        rows.append((point.design, "" if point.beta is None else f"{point.beta:g}", *shares, bits))
    table(rows, words=2)
    default, reference = result.default, result.reference
    say("")
    say(f"The preset's beta, {default.beta:g}, loses {default.loss} points of activity F1.")
    say(
        f"Its attacker's F1 is {default.attacks['single']}; on deterministic features it is "
        f"{reference.attacks['single']}, and by chance {100 * result.chance:.1f}."
    )
    limit = f"every attack within {100 * result.budget:g} points of chance"
    chosen = result.recommended
    say(
        f"Recommended: beta {chosen.beta:g} holds {limit}." if chosen else f"No beta holds {limit}."
    )
    for note in result.notes:
        say(note)
