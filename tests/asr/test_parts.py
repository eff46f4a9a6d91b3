from itertools import groupby, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.cluster.vq import vq

from voxveil import InputError
from voxveil.asr import Encoding, laplace
from voxveil.asr.training.dataset import spell_frames
from voxveil.dsp.align import align
from voxveil.learn import bottleneck
from voxveil.learn.quantizer import Quantizer
from voxveil.learn.reversal import Classifier, Panel, Siamese, ramp
from voxveil.pretrained import wav2vec2


@given(arrays(np.float32, (2, 5)))
def test_no_two_frames_are_farther_apart_than_the_sensitivity(pair):
    one, other = laplace.bound(pair)
    assert np.abs(one - other).sum() <= laplace.SENSITIVITY + 1e-12


@pytest.mark.parametrize(
    "layer", [laplace.privatize, lambda x, e: bottleneck.laplace(torch.tensor(x), e).numpy()]
)
def test_the_noise_is_laplacian_and_tells_opposite_frames_apart_by_epsilon(layer):
    frames = np.tile(np.float32([7, 0]), (200_000, 1))
    one, other = layer(frames, 1.5), layer(-frames, 1.5)
    assert stats.kstest((one - [1, 0]).ravel(), "laplace", (0, 2 / 1.5)).statistic < 0.006
    assert np.log(np.mean(one[:, 0] > 1) / np.mean(other[:, 0] > 1)) == pytest.approx(1.5, abs=0.05)


def test_the_noise_comes_from_the_operating_system(monkeypatch):
    def draw():
        np.random.seed(0)
        return laplace.privatize(np.ones((3, 4), np.float32), 1)

    assert (draw() != draw()).all()
    monkeypatch.setattr("os.urandom", lambda size: bytes(range(size)))
    assert (draw() == draw()).all()


def test_epsilon_adds_up_and_is_called_worthless_when_it_is():
    assert "guarantees nothing" in str(laplace.Guarantee.of(1, 500))
    weak = laplace.Guarantee.of(0.002, 500)
    assert (weak.recording, round(weak.least_eer, 3)) == (1, 0.269)
    assert "26%" in str(weak)


@given(arrays(np.uint8, st.tuples(st.integers(0, 9), st.integers(1, 9))), st.data())
def test_an_encoding_reads_back_and_a_damaged_one_does_not(codes, data):
    content = bytes(Encoding("0123456789abcdef", codes))
    np.testing.assert_array_equal(Encoding.parse(content).codes, codes)
    place = data.draw(st.integers(14, len(content) - 1))
    flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
    for damaged in (content[:place], content + b"\0", flipped, b"VXAS\2" + content[5:]):
        with pytest.raises(InputError):
            Encoding.parse(damaged)


@given(st.lists(st.integers(1, 2), max_size=3), st.integers(1, 5), st.integers(0, 99))
def test_alignment_finds_the_best_of_all_paths(tokens, frames, seed):
    scores = np.random.default_rng(seed).standard_normal((frames, 3))
    paths = [
        p for p in product(range(3), repeat=frames) if [t for t, _ in groupby(p) if t] == tokens
    ]
    best = max(paths, key=lambda path: scores[range(frames), path].sum(), default=None)
    found = align(scores, tokens)
    assert (found if found is None else tuple(np.append(tokens, 0)[found])) == best


@pytest.mark.parametrize(
    ("text", "spelt"), [("It's a cat.", "IT'S A CAT"), ("2 cats", "E"), ("", "E")]
)
def test_a_transcript_is_used_only_if_it_is_in_letters(text, spelt):
    logits = np.tile(np.eye(32, dtype=np.float32)[5], (30, 1))
    assert wav2vec2.spell(spell_frames(logits, text)) == spelt


class Fixed(torch.nn.Module):
    """A branch whose loss is `level`, and whose gradient is 1 for its own dimension."""

    def __init__(self, index, level):
        super().__init__()
        self.index, self.level, self.gain = index, level, torch.nn.Parameter(torch.ones(()))

    def forward(self, x, speakers):
        return self.level + self.gain * x[self.index] - 1


@pytest.mark.parametrize(
    ("schedule", "step", "weights"),
    [
        ("mean", 0, [0, 0]),
        ("mean", 90, [0.5, 0.5]),
        ("per-batch", 90, [1, 0]),
        ("per-batch", 91, [0, 1]),
        ("hypervolume", 90, [0.75, 0.25]),
    ],
)
def test_branches_learn_while_their_gradient_is_reversed(schedule, step, weights):
    x, branches = torch.ones(2, requires_grad=True), [Fixed(0, 1), Fixed(1, 2)]
    Panel(branches, alpha=4, schedule=schedule)(x, None, step, 100).backward()
    np.testing.assert_allclose(x.grad, -4 * np.array(weights))
    assert [branch.gain.grad for branch in branches] == [1, 1]


def test_alpha_grows_from_nothing_to_its_full_size():
    shares = [ramp(step / 100) for step in range(101)]
    assert (shares[0], shares[-1], shares) == (0, 1, sorted(shares))
    assert max(np.diff(shares)) < 0.05


@pytest.mark.parametrize("make", [lambda: Classifier(4, 16, 4), lambda: Siamese(4, 16)])
def test_a_branch_finds_speakers_only_where_there_are_any(make):
    def final_loss(signal):
        torch.manual_seed(0)
        branch, speakers = make(), torch.arange(4).repeat(3)
        optimizer = torch.optim.Adam(branch.parameters(), 0.02)
        for _ in range(60):
            loss = branch(torch.randn(12, 20, 4) + signal * torch.eye(4)[speakers, None], speakers)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return loss.item()

    assert final_loss(2) + 0.8 < final_loss(0)


def test_the_quantizer_finds_clusters_and_passes_gradients():
    torch.manual_seed(0)
    quantizer, centres = Quantizer(2, 8, 1), torch.tensor([[0.0, 5], [5, 0], [-5, -5]])
    for _ in range(60):
        x = (centres[torch.randint(3, (64,))] + 0.1 * torch.randn(64, 2)).requires_grad_()
        quantizer(x)
    quantized, error = quantizer.eval()(x)
    book = quantizer.book[0].numpy()
    np.testing.assert_allclose(quantized.detach(), book[vq(x.detach().numpy(), book)[0]], atol=1e-5)
    quantized.sum().backward()
    assert error < 0.02
    assert (x.grad == 1).all()
