"""The targets of the perceptual loss: how each sentence should sound, in whatever voice."""

import numpy as np
import torch

from recipes.mapper import perceptual
from recipes.mapper.align import Target
from recipes.mapper.dataset import Dataset
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.parallel import each
from voxveil.pretrained import whisper


def perceptual_targets(
    dataset: Dataset, targets: dict[int, list[Target | None]]
) -> tuple[Floats, dict[int, Floats], dict[int, Floats]]:
    """Return the loss's directions, and a row for each 20 ms of English and of foreign clips."""
    encoder = perceptual.PerceptualEncoder()
    aligned = [i for i, own in enumerate(zip(*targets.values(), strict=True)) if all(own)]
    classes = perceptual.sound_classes(
        [np.hstack([voice[index].codes[::2] for voice in targets.values()]) for index in aligned]
    )

    def states(audio: Floats) -> Floats:
        whole = fit(audio, -(-len(audio) // whisper.FRAME) * whisper.FRAME)
        return encoder.extract(whisper.leveled_log_mel(whole))

    def english(index: int) -> Floats:
        return states(dataset.utterances[index].read())

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    sample = each(english, aligned[:: perceptual.SAMPLE])
    directions = perceptual.directions(sample, classes[:: perceptual.SAMPLE])
    heard = each(lambda index: english(index) @ directions, aligned)
    foreign = each(lambda clip: states(clip[1]) @ directions, dataset.foreign)
    torch.set_num_threads(threads)
    speakers = [dataset.utterances[index].speaker for index in aligned]
    plain = perceptual.without_habits(heard, classes, speakers)
    return directions, dict(zip(aligned, plain, strict=True)), dict(enumerate(foreign))
