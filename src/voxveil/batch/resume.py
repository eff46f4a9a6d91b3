"""Decide by a folder's manifest which outputs can stay, and record the new ones."""

import os
from collections import defaultdict
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from voxveil.batch import sidecars
from voxveil.batch.manifest import WRITTEN, Entry, Manifest
from voxveil.batch.names import Names
from voxveil.batch.plan import Plan
from voxveil.cache import digest
from voxveil.corpus import folder
from voxveil.engine.voices import Strategy
from voxveil.errors import UsageError
from voxveil.methods import Method
from voxveil.pipeline.files import can_write
from voxveil.pipeline.job import Converted, Failed, Job, Options
from voxveil.storage import identity, state
from voxveil.timeline import Segment


def settings_of(options: Options, method: Method[Any]) -> Entry:
    """Return all that decides every output."""
    return {
        "voxveil": version("voxveil"),
        "method": method.describe(),
        "strategy": options.strategy.value,
        "rename": options.rename,
        "mute": bool(options.mute),
        "speakers": "turns" if isinstance(options.speakers, Path) else options.speakers,
        "verifier": options.verifier,
        "redact": options.redact and asdict(options.redact),
        "tone": options.fill == "tone",
        "picture": "picture" in options.keep,
    }


class Records:
    """The private folder of a batch."""

    def __init__(self, manifest: Manifest, plan: Plan, options: Options, own_clock: bool) -> None:
        self.manifest, self._plan, self._options = manifest, plan, options
        self._settings, self._own_clock = digest(manifest.settings), own_clock
        self._stale: list[str] = []

    def find_due(self) -> list[Job]:
        """Return the jobs to do. The others get their outcome: finished before, or blocked."""
        manifest, force, due = self.manifest, self._options.force, []
        earlier, accounted = self._earlier_outputs(), set(map(manifest.name, self._plan.outputs))
        for job in self._plan.jobs:
            name, exists = manifest.name(job.target), os.path.lexists(job.target)
            others = [n for n in earlier.get(job, ()) if n != name and manifest.ours(n)]
            ours, entry = exists and manifest.ours(name), manifest.entries.get(name, {})
            accounted.update(others)
            same = ours and entry.get("fingerprint") == self._fingerprint(job)
            # A policy for unclear speech changes only the files that have some.
            policy = entry.get("result", {}).get("unclear", "")
            same = same and policy in ("", self._options.unclear)
            if not force and (others or (exists and not same)):
                cause = ", from other settings or another input" if ours or others else ""
                place = f"{job.source}: its output {others[0]}" if others else f"{job.target}:"
                error = f"{place} exists already{cause}; delete it, or use --force"
                if self._plan.index:  # A wav.scp could not vouch for it.
                    raise UsageError(error)
                job.outcome = Failed(job.source, error)
            elif not force and same and entry["outcome"] == WRITTEN:
                _recall(job, entry)
            else:
                due.append(job)
                self._stale += [*others, name] if ours else others
        self._check_strangers(accounted)
        return due

    def clear_the_way(self, names: Names | None) -> None:
        """Delete what this run replaces, so that no failure leaves it in the folder."""
        if names:
            names.write(self.manifest.private)
        sidecars.clear_lists(self._plan, self.manifest, force=self._options.force)
        for name in self._stale:
            self.manifest.remove(name)
        self.manifest.refuse((one.source, one.error) for one in self._plan.failures)

    def start(self, job: Job) -> Job:
        """Note a job that is about to begin."""
        entry = {"source": job.name, "target": self.manifest.name(job.target), "input": _input(job)}
        entry |= {"made_with": self._settings, "fingerprint": self._fingerprint(job)}
        self.manifest.start(entry)
        return job

    def finish(self, job: Job) -> None:
        """Note how a job ended."""
        name = self.manifest.name(job.target)
        if isinstance(job.outcome, Failed):
            self.manifest.fail(name, job.outcome.error)
        elif job.outcome:
            result = asdict(job.outcome)
            del result["source"], result["target"], result["resumed"]
            secrets = [(s.start, s.end, s.text, s.kind) for s in job.secrets]
            self.manifest.finish(name, result=result, secrets=secrets)

    def _fingerprint(self, job: Job) -> str:
        voices = None
        if self._options.strategy is not Strategy.RAND:
            voices = job.voices.key.derive("manifest").secret, job.voices.people
        annotations = job.turns, job.mutes, job.keep_timing and self._own_clock
        return digest(self._settings, job.name, state(job.source), voices, annotations)

    def _earlier_outputs(self) -> dict[Job, list[str]]:
        """Return the outputs that were made of each job's input, also if that has a new name."""
        found: dict[Job, list[str]] = defaultdict(list)
        by_name = {job.name: job for job in self._plan.jobs}
        renamed = {}
        for name, entry in self.manifest.entries.items():
            if job := by_name.get(entry.get("source", "")):
                found[job].append(name)
            elif "input" in entry:
                renamed[name] = entry["input"]
        by_input = {_input(job): job for job in self._plan.jobs} if renamed else {}
        for name, own in renamed.items():
            if job := by_input.get(own):
                found[job].append(name)
        return found

    def _check_strangers(self, accounted: set[str]) -> None:
        """Name the other files in the output. Refuse a recording that may hold what is hidden."""
        manifest, options, root, strangers = self.manifest, self._options, self._plan.target, []
        if not root.is_dir():
            return
        for path in folder.walk(root):
            entry = manifest.entries.get(name := manifest.name(path), {})
            if name in accounted or path.name.startswith("."):
                continue
            if entry.get("list") and manifest.ours(name):
                continue
            # Its input may be back under another name, with more spans to mute.
            vouched = not options.mute and entry.get("made_with") == self._settings
            hiding = options.rename or options.hides_words
            if hiding and can_write(path) and not (vouched and manifest.ours(name)):
                raise UsageError(
                    f"{path}: is not from this job, and may give away what it hides; "
                    "move it, or choose a new folder"
                )
            strangers.append(path)
        self._plan.note("Files in the output that are not from this job", strangers)


def _input(job: Job) -> str:
    """Name the input by what stays the same when it is renamed."""
    return digest(identity(job.source), state(job.source))


def _recall(job: Job, entry: Entry) -> None:
    result = {name: _frozen(value) for name, value in entry["result"].items()}
    job.outcome = Converted(job.source, job.target, **result, resumed=True)
    job.secrets = [Segment(start, end, kind, text) for start, end, text, kind in entry["secrets"]]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
