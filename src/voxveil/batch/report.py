"""What a batch did, and what its output still gives away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from voxveil.batch.plan import Plan, Skipped
from voxveil.engine.voices import Strategy
from voxveil.pipeline.job import Converted, Failed, Options

_MAX_LISTED = 10


@dataclass(frozen=True)
class Report:
    """The outcome for each file, and `notes` on what the output still gives away.

    `private` is the folder of the manifest.
    """

    converted: tuple[Converted, ...]
    failed: tuple[Failed, ...]
    skipped: tuple[Skipped, ...]
    copied: tuple[Path, ...]
    notes: tuple[str, ...]
    private: Path | None = None


def make_report(plan: Plan, options: Options, weakness: str, *, keyed: bool) -> Report:
    """Sum up a plan that has been carried out."""
    notes = [*_notes(plan, options, keyed), weakness] if plan.done else []
    return Report(
        tuple(plan.done),
        tuple(plan.failures),
        tuple(plan.skipped),
        tuple(plan.copied),
        tuple(filter(None, notes)),
        options.private,
    )


def _notes(plan: Plan, options: Options, keyed: bool) -> Iterator[str]:
    done, many = plan.done, options.private is not None
    if (not options.rename) if many else done[0].target.stem == plan.source.stem:
        yield "File names were kept, and may name the speakers."
    if plan.copied:
        yield "Lists were copied, with any names in them."
    yield from plan.notes
    if options.strategy is Strategy.PERM:
        if not (plan.index or options.speaker_table or options.speakers):
            yield "Each subfolder was taken as one speaker."
        yield "A speaker's recordings share a voice, so they can be linked."
    if keyed and options.strategy is Strategy.RAND:
        yield "The key chose no voice: rand draws afresh for each file."
    if options.hides_words and (unmuted := sum(not one.muted for one in done)):
        yield f"Nothing was muted in {unmuted} of them." if many else "Nothing was muted."
    if options.redact and (terms := options.redact.terms):
        yield from _terms_not_found(plan, terms)
    if options.redact:
        step = "Get its spans with --review, correct them"
        if options.review:
            step = f"Correct {options.review}"
        yield (
            f"The redaction is unreviewed, and may have missed secrets. {step}, and run again "
            "with --mute in place of --redact."
        )
    if options.review:
        yield f"{options.review} holds the secrets; never publish it."
    if many:
        yield f"{options.private} links the outputs to the originals; never publish it."
    yield "What is said, and its rhythm, can still identify a speaker."


def _terms_not_found(plan: Plan, terms: Sequence[str]) -> Iterator[str]:
    """Give only their first letters, since a summary may end up in a log."""
    from voxveil.redact.patterns import matched_terms

    heard = {secret.text for job in plan.jobs for secret in job.secrets}
    found = {term for text in heard for term in matched_terms(text.split(), terms)}
    if missing := [term for term in terms if term not in found]:
        starts = ", ".join(f"{term[0]}..." for term in missing[:_MAX_LISTED])
        yield (
            f"{len(missing)} of the {len(terms)} entries of --words "
            f"{'was' if len(missing) == 1 else 'were'} not found in any recording ({starts})."
        )
