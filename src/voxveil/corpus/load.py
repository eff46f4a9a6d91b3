"""Tell a corpus's format, and find its recordings again in another tool's output."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from voxveil.corpus import folder, kaldi, metadata
from voxveil.corpus.text import named
from voxveil.corpus.utterance import Corpus, Utterance
from voxveil.errors import InputError, UsageError, usable_paths
from voxveil.storage import check_exists


@usable_paths()
def read_corpus(path: Path) -> Corpus:
    """Read a table, a Kaldi directory, a folder of those, or a folder of speakers."""
    check_exists(path)
    if not path.is_dir():
        corpus = metadata.read_corpus(path)
    elif directories := _kaldi_directories(path):
        corpus = kaldi.read_corpus(path, directories)
    elif (index := named(path, "metadata.csv", "metadata.xlsx")).exists():
        corpus = metadata.read_corpus(index)
    else:
        corpus = folder.read_corpus(path)
    if not corpus.utterances:
        raise InputError(f"{path}: holds no recordings")
    ((name, count),) = Counter(u.name for u in corpus.utterances).most_common(1)
    if count > 1:
        raise InputError(f"{path}: has {count} utterances called {name}")
    return corpus


def counterparts(utterances: Sequence[Utterance], roots: Sequence[Path]) -> list[Utterance]:
    """Find each utterance under the roots: by Kaldi id, by relative path, or by a unique name."""
    by_path: dict[str, set[Path]] = defaultdict(set)
    by_stem: dict[str, set[Path]] = defaultdict(set)
    for root in roots:
        if not root.is_dir():
            raise UsageError(f"{root}: no such folder")
        for name, path in _named_files(root):
            by_path[name].add(path.resolve())
            by_stem[Path(name).name].add(path.resolve())
    # A name or a path's ending is no guide if two originals share it.
    stems = Counter(path.stem for path in {u.path for u in utterances})
    endings = Counter(end for name in {u.recording for u in utterances} for end in _endings(name))
    speakers, found = {u.speaker for u in utterances}, []
    for u in utterances:
        if u.span and len(own := by_path[u.name] or by_stem[u.name]) == 1:
            found.append(replace(u, path=min(own), span=None))
            continue
        unique = (ending for ending in _endings(u.recording) if endings[ending] == 1)
        paths = next(filter(None, map(by_path.get, unique)), None) or by_stem[u.recording]
        if not paths and stems[u.path.stem] == 1:
            # Not a file that lies in another speaker's folder.
            alike = by_stem[u.path.stem]
            paths = {path for path in alike if path.parent.name not in speakers - {u.speaker}}
        if len(paths) != 1:
            problem = f"has {len(paths)} files that could be" if paths else "has no file for"
            raise InputError(f"{roots[0]}: {problem} {u.name}")
        found.append(replace(u, path=min(paths)))
    return found


def _endings(name: str) -> list[str]:
    """Return a path, and the same without more and more folders, down to the last one."""
    parts = name.split("/")
    return ["/".join(parts[skipped:]) for skipped in range(max(len(parts) - 1, 1))]


def _kaldi_directories(path: Path) -> list[Path]:
    if not (path / kaldi.INDEX).exists():
        return sorted(index.parent for index in path.glob(f"*/{kaldi.INDEX}"))
    # The challenge keeps <set>_enrolls beside <set>_trials_f.
    enrolments = path.absolute().parent / re.sub(r"_trials(_f|_m|_mixed)?", "_enrolls", path.name)
    beside = enrolments.name != path.name and (enrolments / kaldi.INDEX).exists()
    return [enrolments, path] if beside and not (path / "enrolls").exists() else [path]


def _named_files(root: Path) -> Iterable[tuple[str, Path]]:
    if directories := _kaldi_directories(root):
        return [
            (name, kaldi.locate(directory, entry))
            for directory in directories
            for name, entry in kaldi.read_table(directory / kaldi.INDEX).items()
        ]
    return [(p.relative_to(root).with_suffix("").as_posix(), p) for p in folder.recordings(root)]
