"""Convert one file."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal, TypeVar

from voxveil.corpus.span import Span, clock, merge
from voxveil.dsp import Floats
from voxveil.engine.chunks import Chunk
from voxveil.engine.floor import Turns
from voxveil.engine.muting import mute
from voxveil.engine.runner import Engine, Source
from voxveil.engine.unclear import Unclear
from voxveil.engine.voices import contrast
from voxveil.errors import InputError, LanguageError, LeakError, OutputError, UnclearError
from voxveil.jobs.orders import Order, Recipe
from voxveil.jobs.plan import Task
from voxveil.jobs.report import Converted
from voxveil.media.formats import FORMATS
from voxveil.media.read import Recording, Track, decode, probe, reported
from voxveil.media.write import write

_OVERHANG = 0.25  # Seconds by which a span may pass the end, as rounded times do.
_ALIKE = 0.35
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Done:
    """The report's entry, and the secrets that were found, which stay out of the report."""

    converted: Converted
    secrets: Sequence[Span] = ()


def inspect(task: Task, *, force: bool) -> Recording:
    """Raise whatever can be known to go wrong without converting anything."""
    recording = probe(task.source)
    if not force and os.path.lexists(task.target):
        raise OutputError(f"{task.target}: exists already; use --force to replace it")
    return recording


def prepare(engine: Engine, recipe: Recipe) -> None:
    """Fetch and open the models, so that a missing one stops a job before it starts."""
    engine.method.prepare()
    if recipe.redact:
        from voxveil.redact.finder import Finder

        Finder(recipe.redact)


def convert(
    order: Order, recipe: Recipe, engine: Engine, *, force: bool, progress: Callable[[float], None]
) -> Done:
    """Write the order's target, whole or not at all. `progress` is told the share that is done."""
    recording = inspect(order.task, force=force)
    try:
        return _Conversion(order, recipe, engine, recording, progress).run(force)
    except (LeakError, LanguageError, UnclearError) as error:
        raise type(error)(f"{order.task.source}: {error}") from error


class _Conversion:
    """The passes over one recording: for secrets, for turns, and to convert."""

    def __init__(
        self,
        order: Order,
        recipe: Recipe,
        engine: Engine,
        recording: Recording,
        progress: Callable[[float], None],
    ) -> None:
        self._order, self._recipe, self._engine, self._recording = order, recipe, engine, recording
        self._warnings = set(_warnings(order, recipe, recording))
        self._seconds = dict.fromkeys(recording.tracks, 0.0)
        self._finding = isinstance(recipe.speakers, int) and recipe.speakers > 1
        self._progress, self._passed = progress, 0
        self._passes = 1 + self._finding + bool(recipe.redact) * len(recording.tracks)
        # An editor counts from the start of the sound, and subtitles from that of the picture.
        delays = {0.0} | {track.start - recording.start for track in recording.tracks}
        self._muted = [_earlier(span, delay) for span in order.mutes for delay in delays]

    def run(self, force: bool) -> Done:
        task, recipe, tracks = self._order.task, self._recipe, self._recording.tracks
        self._check_spans()
        secrets = self._find_secrets()
        self._muted += secrets
        turns = self._find_turns()
        speakers: Turns | Literal["channels"] | None = None
        if recipe.speakers:
            speakers = "channels" if recipe.speakers == "channels" else Turns(turns)
        unclear = Unclear(recipe.unclear)
        converted, voices = self._engine.convert(
            list(map(self._source, tracks)), self._order.cast, speakers, unclear
        )
        if speakers and any(
            contrast(self._engine.method, a, [b]) < _ALIKE for a, b in combinations(voices, 2)
        ):
            self._warnings.add("two speakers have voices that are hard to tell apart")
        streams = list(map(partial(self._finish, secrets), tracks, converted))
        write(
            task.target,
            self._recording,
            streams,
            picture=recipe.picture,
            replace=force,
            warnings=self._warnings,
        )
        seconds = max(self._seconds.values())
        secrets = [
            replace(span, end=min(span.end, seconds))
            for span in sorted(secrets)
            if span.start < seconds
        ]
        entry = Converted(
            task.source,
            task.target,
            seconds,
            max(len(voices), 1),
            (*sorted(self._warnings), *unclear.warnings()),
            muted=tuple(
                (round(s.start, 3), round(s.end, 3)) for s in merge([*self._order.mutes, *secrets])
            ),
            turns=tuple(
                (round(s.start, 2), round(s.end, 2), s.label) for s in turns if self._finding
            ),
            unreviewed=bool(recipe.redact),
            unclear=unclear.policy if unclear.spans else "",
        )
        return Done(entry, secrets)

    def _source(self, track: Track) -> Source:
        """Nothing reads the recording but through this, which has lost the muted spans."""
        read = partial(decode, self._order.task.source, track, self._warnings)
        return Source(lambda: mute(read(), self._muted, track.rate), track.rate, track.channels)

    def _check_spans(self) -> None:
        if not (spans := [*self._order.mutes, *self._order.turns]):
            return
        recording = self._recording
        # Counted, because a file's declared length can be a guess or a lie.
        length = max(
            track.start
            - recording.start
            + sum(map(len, decode(recording.path, track, set()))) / track.rate
            for track in recording.tracks
        )
        for span in spans:
            if span.start >= length or span.end > length + _OVERHANG:
                raise InputError(
                    f"{recording.path}: ends at {clock(length)}, so the span from "
                    f"{clock(span.start)} to {clock(span.end)} is outside it"
                )

    def _find_secrets(self) -> list[Span]:
        if not self._recipe.redact:
            return []
        from voxveil.redact.finder import Finder

        finder, secrets = Finder(self._recipe.redact), []
        for track in self._recording.tracks:
            secrets += finder.find(self._pass(partial(finder.read, rate=track.rate), track))
        return secrets

    def _find_turns(self) -> list[Span]:
        recipe, first = self._recipe, self._recording.tracks[0]
        if recipe.speakers == 1:
            return [Span(0, float("inf"), "1")]
        if not self._finding:
            return [
                _earlier(span, first.start - self._recording.start) for span in self._order.turns
            ]
        from voxveil.diarize.turns import find_turns
        from voxveil.diarize.windows import describe

        windows = self._pass(partial(describe, rate=first.rate, verifier=recipe.verifier), first)
        turns = find_turns(windows, int(recipe.speakers or 0))
        if (found := len({turn.label for turn in turns})) != recipe.speakers:
            self._warnings.add(
                f"only {found} of the {recipe.speakers} speakers could be told apart"
            )
        return turns

    def _pass(self, work: Callable[[Chunk], _Result], track: Track) -> Iterator[_Result]:
        yield from self._engine.map(
            work, self._counted(track, self._source(track).blocks()), track.rate
        )
        self._passed += 1

    def _finish(
        self, secrets: list[Span], track: Track, blocks: Iterator[Floats]
    ) -> Iterator[Floats]:
        tone, request = self._recipe.tone, self._recipe.redact
        if request:
            from voxveil.redact.again import listen_again

            silent = mute(blocks, self._muted, track.rate)
            blocks = listen_again(silent, track.rate, request, self._engine, secrets, tone=tone)
        return self._counted(track, mute(blocks, self._muted, track.rate, tone=tone))

    def _counted(self, track: Track, blocks: Iterable[Floats]) -> Iterator[Floats]:
        def report(seconds: float, share: float) -> None:
            self._seconds[track] = seconds
            self._progress((self._passed + share) / self._passes)

        return reported(blocks, track, report)


def _earlier(span: Span, seconds: float) -> Span:
    return replace(span, start=span.start - seconds, end=span.end - seconds)


def _warnings(order: Order, recipe: Recipe, recording: Recording) -> Iterator[str]:
    task = order.task
    if FORMATS.get(task.source.suffix.lower()) is None and task.target.stem == task.source.name:
        yield f"this format cannot be written, so the output is {task.target.name}"
    if recipe.speakers == "turns" and not order.turns:
        yield "it has no turns, so all of it has one voice"
    if recipe.speakers == "channels" and sum(track.channels for track in recording.tracks) == 1:
        yield "it has one channel, so all of it has one voice"
