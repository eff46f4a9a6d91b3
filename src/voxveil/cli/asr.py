"""voxveil asr"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, Force, Jobs, call, given, print_json, say, table

Model = Annotated[
    str, Option(help="default; light, which does not hide the speaker; or a file from `train`.")
]


def encode(
    audio: Annotated[Path, Argument(help="A recording of English speech.")],
    encoded: Annotated[Path, Argument(help="The file to write.")],
    model: Model = "default",
    force: Force = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Be the device: turn speech into an encoding."""
    result = call(voxveil.asr.encode, locals(), "Encoding")
    for warning in result.warnings:
        say(f"warning: {audio}: {warning}", aside=True)
    if as_json:
        return print_json(asdict(result))
    say(f"Wrote {result.size} bytes for {result.seconds:.1f} s to {encoded}.")
    if result.guarantee:
        say(str(result.guarantee))
    return say("Whoever gets it can read the words, which may identify the speaker.")


def decode(
    encoded: Annotated[Path, Argument(help="A file from `encode`.")],
    model: Annotated[str | None, Option(help="The file from `train`, if one was used.")] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Print the words in an encoding."""
    text = voxveil.asr.decode(encoded, model=model, jobs=jobs)
    return print_json({"text": text}) if as_json else say(text)


def serve(
    model: Annotated[
        list[str] | None, Option(help="A model to serve. Can be repeated.", show_default="ours")
    ] = None,
    host: Annotated[str, Option(help="Beyond loopback, VOXVEIL_TOKEN must be set.")] = "127.0.0.1",
    port: int = 8000,
    certfile: Annotated[Path | None, Option(help="A certificate, to serve HTTPS.")] = None,
    keyfile: Annotated[Path | None, Option(help="Its private key.")] = None,
    jobs: Jobs = None,
) -> None:
    """Be the server: decode over HTTP."""
    voxveil.asr.serve(**given(locals()), log=partial(say, aside=True))


def train(
    corpus: Annotated[
        list[Path], Argument(help="Folders of speakers, tables or Kaldi directories.")
    ],
    out: Annotated[Path, Option(help="The model file.")] = Path("asr.model"),
    preset: Annotated[
        str | None, Option(help="default, light, or plain (Srivastava 2020).")
    ] = None,
    start: Annotated[
        str | None, Option(help="A model to go on from: default, light or a file.")
    ] = None,
    transcripts: Annotated[
        bool | None, Option(help="Learn from transcripts, if there are any.")
    ] = None,
    layer: Annotated[int | None, Option(help="wav2vec2's layers on the device, of 12.")] = None,
    dimensions: Annotated[int | None, Option(help="The numbers in a frame.")] = None,
    instance_norm: Annotated[
        bool | None, Option(help="Standardize each channel over time.")
    ] = None,
    untimed: Annotated[bool | None, Option(help="Send one frame a letter.")] = None,
    beta: Annotated[float | None, Option(help="The weight of a variational bottleneck.")] = None,
    epsilon: Annotated[
        float | None, Option(help="Add Laplace noise, at this cost a frame.")
    ] = None,
    codes: Annotated[int | None, Option(help="Vectors in a codebook, or 0 for none.")] = None,
    groups: Annotated[int | None, Option(help="Codebooks, each for a part of a frame.")] = None,
    alpha: Annotated[float | None, Option(help="The weight of the reversed gradient.")] = None,
    adversaries: Annotated[
        list[int] | None, Option(help="The width of a speaker classifier. Can be repeated.")
    ] = None,
    siamese: Annotated[bool | None, Option(help="Add an adversary that verifies.")] = None,
    schedule: Annotated[str | None, Option(help="mean, per-batch or hypervolume.")] = None,
    warm_steps: Annotated[int | None, Option(help="Cheap steps that come first.")] = None,
    steps: Annotated[int | None, Option(help="Steps through the whole recogniser.")] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a model on your own speech. Options that are left out are the preset's."""
    result = call(voxveil.asr.train, locals())
    if as_json:
        return print_json(asdict(result))
    say(f"Wrote {out}, model {result.identity}. The device's work is {result.device_share:.0%}.")
    say(f"Word errors on utterances set aside: {result.wer:.1%}; unsplit {result.unsplit_wer:.1%}.")
    say("Its privacy is unknown until you run: voxveil asr audit")
    return say(f"{result.cache} keeps features that identify your speakers; delete it when done.")


def audit(
    corpus: Annotated[Path, Argument(help="Speakers on whom the model was not trained.")],
    train: Annotated[list[Path], Option(help="Other speakers, for the attacker. Can be repeated.")],
    model: Model = "default",
    as_json: AsJson = False,
) -> None:
    """Measure how well attackers find the speakers in a model's encodings."""
    result = call(voxveil.asr.audit, locals())
    if as_json:
        return print_json(asdict(result) | {"worst_eer": result.worst.eer})
    rows = [
        (a.attacker, f"{a.eer:.1%}", "{:.1%} to {:.1%}".format(*a.interval), f"{a.control_eer:.1%}")
        for a in result.attacks
    ]
    table([("Attacker", "EER", "95% interval", "On spectra"), *rows], words=1)
    say("")
    say(
        f"Lowest on one utterance: {result.worst.eer:.1%}; by chance that is {result.null.eer:.1%}."
    )
    if result.wer:
        say(f"Word errors: {result.wer.anonymized:.1%}; unsplit {result.wer.original:.1%}.")
    if result.guarantee:
        say(str(result.guarantee))
    return say(
        f"The device's share is {result.device_share:.0%}, at {result.bits_a_second:.0f} bit/s."
    )
