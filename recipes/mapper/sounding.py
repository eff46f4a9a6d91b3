"""How each sentence should sound to the critic, in whatever voice."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from recipes.mapper import critic
from recipes.mapper.align import Target
from recipes.mapper.material import Material
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.pretrained import whisper


def listen(
    material: Material, targets: dict[int, list[Target | None]]
) -> tuple[Floats, dict[int, Floats], dict[int, Floats]]:
    """Return the critic's directions, and a row for each 20 ms of English and of foreign clips."""
    listener = critic.Critic()
    aligned = [i for i, own in enumerate(zip(*targets.values(), strict=True)) if all(own)]
    classes = critic.sound_classes(
        [np.hstack([voice[index].codes[::2] for voice in targets.values()]) for index in aligned]
    )

    def states(audio: Floats) -> Floats:
        whole = fit(audio, -(-len(audio) // whisper.FRAME) * whisper.FRAME)
        return listener.hear(whisper.leveled_log_mel(whole))

    def english(index: int) -> Floats:
        return states(material.utterances[index].read())

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with ThreadPoolExecutor(2) as pool:
        sample = list(pool.map(english, aligned[:: critic.SAMPLE]))
        directions = critic.directions(sample, classes[:: critic.SAMPLE])
        heard = list(pool.map(lambda index: english(index) @ directions, aligned))
        foreign = list(pool.map(lambda clip: states(clip[1]) @ directions, material.foreign))
    torch.set_num_threads(threads)
    speakers = [material.utterances[index].speaker for index in aligned]
    plain = critic.without_habits(heard, classes, speakers)
    return directions, dict(zip(aligned, plain, strict=True)), dict(enumerate(foreign))
