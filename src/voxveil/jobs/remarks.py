"""What a finished job tells the user about its output."""

from collections.abc import Sequence

from voxveil.engine.strategy import Strategy
from voxveil.jobs.call import Call
from voxveil.jobs.corpus import Outcome
from voxveil.jobs.orders import Notes
from voxveil.jobs.plan import Plan


def remarks(
    call: Call, plan: Plan, notes: Notes, outcome: Outcome, weakness: str
) -> tuple[str, ...]:
    """Say what the output still gives away, and what must not be published with it."""
    converted, many = [done.converted for _, done in outcome.done], call.private is not None
    if not converted:
        return ()
    perm, several = call.strategy is Strategy.PERM, call.table or call.recipe.speakers
    named = not call.rename if many else converted[0].target.stem == call.source.stem
    unmuted = sum(not one.muted for one in converted) * call.hides_words
    correct = (
        f"Correct {call.review}" if call.review else "Get its spans with --review, correct them"
    )
    strangers, unknown = outcome.strangers, notes.unknown * many
    said = [
        named and "File names were kept, and may name the speakers.",
        outcome.copied and "Lists were copied, with any names in them.",
        strangers and f"Files in the output that are not from this job: {_some(strangers)}.",
        unknown and f"Files in the speaker table that were not found: {_some(unknown)}.",
        perm and not plan.index and not several and "Each subfolder was taken as one speaker.",
        perm and "A speaker's recordings share a voice, so they can be linked.",
        call.key
        and call.strategy is Strategy.RAND
        and "The key chose no voice: rand draws afresh for each file.",
        unmuted and (f"Nothing was muted in {unmuted} of them." if many else "Nothing was muted."),
        call.recipe.redact
        and f"The redaction is unreviewed, and may have missed secrets. {correct}, and run again "
        "with --mute in place of --redact.",
        call.review and f"{call.review} holds the secrets; never publish it.",
        many and f"{call.private} links the outputs to the originals; never publish it.",
        "What is said, and its rhythm, can still identify a speaker.",
        weakness,
    ]
    return tuple(line for line in said if line and isinstance(line, str))


def _some(names: Sequence[object]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 1 else str(names[0])
