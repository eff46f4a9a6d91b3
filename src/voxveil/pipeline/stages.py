"""The stages of one recording: mute, redact, diarize, segment, convert and check."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Literal, TypeVar

from voxveil.dsp import Floats
from voxveil.engine.chunks import Chunk
from voxveil.engine.muting import Muter
from voxveil.engine.runner import Engine, Group, Source
from voxveil.engine.turns import Turns
from voxveil.errors import InputError, UnclearError
from voxveil.methods.base import BLIP
from voxveil.parallel import in_order
from voxveil.pipeline.job import Job, Options
from voxveil.timeline import Conversion, Segment, clock, merge

_OVERHANG_SECONDS = 1  # By which a span may pass the end, as times in whole seconds do.
_CONTRAST_THRESHOLD = 0.35
_Result = TypeVar("_Result")


def prepare(engine: Engine, options: Options) -> None:
    """Fetch and open the models, so that a missing one stops a batch before it starts."""
    engine.method.prepare()
    if options.redact:
        from voxveil.redact.finder import Finder

        Finder(options.redact)


class Pipeline:
    """Turns a recording's tracks into streams of output. Its figures are whole once those end."""

    def __init__(
        self,
        job: Job,
        options: Options,
        engine: Engine,
        progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._job, self._options, self._engine, self._progress = job, options, engine, progress
        self._passed, self._passes = 0, 1
        self._muted: list[Segment] = []
        self._audible = False
        self.warnings: set[str] = set()
        self.turns: list[Segment] = []
        self.unclear: list[Segment] = []
        self.voices, self.input_seconds, self.output_seconds = 1, 0.0, 0.0

    def run(
        self, sources: Sequence[Source], *, keep_timing: bool = False
    ) -> list[Iterator[Conversion]]:
        """Return each track's output, in blocks that are made as they are asked for."""
        count = self._options.speakers if isinstance(self._options.speakers, int) else 0
        self._passes += (count > 1) + bool(self._options.redact) * len(sources)
        sources = self._mute(sources)
        self._redact(sources)
        speakers = self._diarize(sources, count)
        groups = self._segment(sources, speakers)
        if keep_timing and not self._engine.method.keeps_timing:
            self.warnings.add("the timing was kept, to stay in step with a picture, track or list")
        return [
            self._check(source, self._convert(source, own, keep_timing))
            for source, own in zip(sources, groups, strict=True)
        ]

    def all_warnings(self) -> list[str]:
        """Say what the user should know of the output."""
        said = sorted(self.warnings)
        if not self._audible:
            said.append("no speech was converted, so the output is silent")
        for cause in sorted({segment.kind for segment in self.unclear}):
            muted = self._options.unclear == "mute" or cause == BLIP
            done = "so it was muted" if muted else "so its words may be wrong or missing"
            for span in merge(segment for segment in self.unclear if segment.kind == cause):
                said.append(f"{_describe(span, cause)}, {done}")
        return said

    def _mute(self, sources: Sequence[Source]) -> list[Source]:
        """Take out the user's spans, so that no later stage can hear them."""
        if spans := [*self._job.mutes, *self._job.turns]:
            # Counted, because a file's declared length can be a guess or a lie.
            length = max(s.delay + sum(map(len, s.blocks())) / s.rate for s in sources)
            for span in spans:
                if span.start >= length or span.end > length + _OVERHANG_SECONDS:
                    raise InputError(
                        f"{self._job.source}: ends at {clock(length)}, so the span from "
                        f"{clock(span.start)} to {clock(span.end)} is outside it"
                    )
        # An editor counts from the start of the sound, and subtitles from that of the picture.
        delays = {0.0, *(source.delay for source in sources)}
        self._muted += [span.shifted(-delay) for span in self._job.mutes for delay in delays]
        return [replace(source, blocks=partial(self._read, source)) for source in sources]

    def _read(self, source: Source) -> Iterator[Floats]:
        return Muter(self._muted, source.rate).inputs(source.blocks())

    def _redact(self, sources: Sequence[Source]) -> None:
        """Find the secrets, and take them out too."""
        if self._options.redact:
            from voxveil.redact.finder import Finder

            finder = Finder(self._options.redact)
            for source in sources:
                readings = self._pass(partial(finder.read, rate=source.rate), source)
                self._job.secrets += finder.find(readings)
            self._muted += self._job.secrets

    def _diarize(self, sources: Sequence[Source], count: int) -> Turns | Literal["channels"] | None:
        """Say who speaks when."""
        speakers, first = self._options.speakers, sources[0]
        if self._job.turns:
            return Turns([turn.shifted(-first.delay) for turn in self._job.turns])
        if speakers is None:
            return None
        if speakers == "channels":
            if sum(source.channels for source in sources) == 1:
                self.warnings.add("it has one channel, so all of it has one voice")
            return "channels"
        if not count:
            self.warnings.add("it has no turns, so all of it has one voice")
            return Turns([])
        if count == 1:
            return Turns([Segment(0, float("inf"), speaker="1")])
        from voxveil.diarize.turns import find_turns
        from voxveil.diarize.windows import describe

        embed = partial(describe, rate=first.rate, verifier=self._options.verifier)
        self.turns = find_turns(self._pass(embed, first), count)
        if (found := len({turn.speaker for turn in self.turns})) != count:
            self.warnings.add(f"only {found} of the {count} speakers could be told apart")
        return Turns(self.turns)

    def _segment(
        self, sources: Sequence[Source], speakers: Turns | Literal["channels"] | None
    ) -> list[list[Group]]:
        """Group the channels that hear the same sound, and give each group its voices."""
        groups, voices = self._engine.group(sources, self._job.voices, speakers)
        self.voices, contrast = max(len(voices), 1), self._engine.method.contrast
        pairs = combinations(voices, 2)
        if speakers and any(contrast(*pair) < _CONTRAST_THRESHOLD for pair in pairs):
            self.warnings.add("two speakers have voices that are hard to tell apart")
        return groups

    def _convert(
        self, source: Source, groups: Sequence[Group], keep_timing: bool
    ) -> Iterator[Conversion]:
        """Give the speech its new voices, and deal with what is unclear."""
        policy, key = self._options.unclear, self._job.voices.key
        for block in self._engine.convert(
            source, groups, key, mute_unclear=policy == "mute", keep_timing=keep_timing
        ):
            first = min((one for one in block.unclear if one.kind != BLIP), default=None)
            if first and policy == "stop":
                raise UnclearError(
                    f"{_describe(first, first.kind)}, and would come out as nonsense, "
                    "so nothing was written; --unclear mute leaves such speech out"
                )
            self.unclear += block.unclear
            yield block

    def _check(self, source: Source, blocks: Iterable[Conversion]) -> Iterator[Conversion]:
        """Read the output for secrets too, and fill all spans, whatever the method put there."""
        rate, request, tone = source.rate, self._options.redact, self._options.fill == "tone"
        silence, fill = Muter(self._muted, rate), Muter(self._muted, rate, tone=tone)

        def check(block: Conversion) -> tuple[Conversion, list[Segment]]:
            audio, missed = silence.output(block), []
            if audio.any():
                self._audible = True
            if request:
                from voxveil.redact.again import find_missed

                block = replace(block, audio=audio)
                missed = find_missed(request, block, rate)
                block = replace(block, audio=Muter(missed, rate, tone=tone).output(block))
            return replace(block, audio=fill.output(block)), missed

        engine = self._engine
        checked = in_order(engine, check, blocks, engine.jobs) if request else map(check, blocks)
        for block, missed in checked:
            self._job.secrets += missed
            self.input_seconds = max(self.input_seconds, block.time_map.inputs[-1])
            self.output_seconds = max(self.output_seconds, block.time_map.outputs[-1])
            yield block
            self._advance(source, block.time_map.inputs[-1])

    def _pass(self, work: Callable[[Chunk], _Result], source: Source) -> Iterator[_Result]:
        def timed(chunk: Chunk) -> tuple[_Result, float]:
            return work(chunk), (chunk.start + len(chunk.audio)) / source.rate

        for result, seconds in self._engine.on_chunks(timed, source.blocks(), source.rate):
            yield result
            self._advance(source, seconds)
        self._passed += 1

    def _advance(self, source: Source, seconds: float) -> None:
        share = min(seconds / source.seconds, 1) if source.seconds else 0
        self._progress((self._passed + share) / self._passes)


def _describe(span: Segment, cause: str) -> str:
    return f"from {clock(span.start)} to {clock(span.end)} {cause}"
