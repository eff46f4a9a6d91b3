"""Time the device and the server, beside the unsplit model in stock PyTorch.

python -m benchmarks.asr.speed CORPUS
"""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import soundfile
import torch

import voxveil
from benchmarks.plain import stock_wav2vec2
from voxveil.asr import Decoder, Encoder, Encoding
from voxveil.corpus.load import read_corpus
from voxveil.engine.clips import RATE, open_clips
from voxveil.metrics.words import word_errors
from voxveil.pretrained.wav2vec2 import standardize

COMMAND = [sys.executable, "-m", "voxveil", "asr"]


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def serve(encodings):
    """Return the answers to 16 clients at once, and their time."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE) as server:
        url = re.search(r"http\S+decode", server.stderr.readline().decode())[0]
        with httpx.Client(timeout=60, trust_env=False) as client, ThreadPoolExecutor(16) as pool:
            replies = pool.map(lambda one: client.post(url, content=bytes(one)), encodings)
            result = timed(lambda: [reply.json()["text"] for reply in replies])
        server.terminate()
    return result


def main(corpus):
    utterances = read_corpus(corpus).utterances[::6]
    clips = [clip.load() for clip in open_clips(utterances)]
    seconds, stock = sum(map(len, clips)) / RATE, stock_wav2vec2()
    with torch.inference_mode():
        _, plain = timed(lambda: [stock(torch.tensor(standardize(c)[..., 0])) for c in clips[::4]])
    print(f"Stock PyTorch: {sum(map(len, clips[::4])) / RATE / plain:.0f}x real time")
    with tempfile.TemporaryDirectory() as folder:
        long, short, out = (Path(folder, name) for name in ("long.flac", "short.flac", "out.enc"))
        soundfile.write(long, np.concatenate(clips), RATE)
        soundfile.write(short, np.concatenate(clips)[: 10 * RATE], RATE)
        for model in ("default", "light"):
            voxveil.asr.encode(short, out, model=model, force=True)
            voxveil.asr.decode(out)
            for path, length in ((short, 10), (long, seconds)):
                command = [*COMMAND, "encode", path, out, "--model", model, "--force"]
                times = [
                    timed(lambda c=command: subprocess.check_output(c))[1],
                    timed(lambda p=path, m=model: voxveil.asr.encode(p, out, model=m, force=True))[
                        1
                    ],
                    timed(lambda: subprocess.check_output([*COMMAND, "decode", out]))[1],
                    timed(lambda: voxveil.asr.decode(out))[1],
                ]
                names = "encode command", "function", "decode command", "function"
                cells = (f"{n} {length / t:.0f}x" for n, t in zip(names, times, strict=True))
                print(f"{model}, {length:.0f} s: {', '.join(cells)}", flush=True)
            text = Decoder().decode(Encoding.parse(out.read_bytes()))
            errors = word_errors(" ".join(u.text for u in utterances), text)
            print(f"  joined: WER {errors.rate:.1%}, {8 * out.stat().st_size / seconds:.0f} bit/s")
            encodings = [Encoder(model).encode(clip, RATE) for clip in clips[::2]] * 4
            answers, spent = serve(encodings)
            right = np.sum(
                np.array(answers)
                == list(map(Decoder().decode, encodings[: len(encodings) // 4])) * 4
            )
            print(f"  server: {right} of {len(answers)} right, {len(answers) / spent:.0f} a second")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
