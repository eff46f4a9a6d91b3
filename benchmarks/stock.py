"""Pretrained models as their own libraries run them."""

import numpy as np
import onnx

from voxveil.pretrained import piper, wav2vec2
from voxveil.pretrained.hub import fetch
from voxveil.pretrained.runtime import built

_PRIOR, _MASK = "/Add_output_0", "/Cast_2_output_0"


def stock_decoder(voice: str):
    """Return a function from a sampled prior to speech, cut out of the voice's own graph."""
    import onnxruntime

    def build() -> onnx.ModelProto:
        model = onnx.load(fetch(piper.VOICES[voice]))
        for name in (_PRIOR, _MASK):
            declared = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            model.graph.value_info.append(declared)
        return onnx.utils.Extractor(model).extract_model([_PRIOR, _MASK], ["output"])

    session = onnxruntime.InferenceSession(built(f"stock-{voice}", build))

    def decode(prior: np.ndarray) -> np.ndarray:
        feed = {
            _PRIOR: prior.transpose(0, 2, 1),
            _MASK: np.ones((1, 1, prior.shape[1]), np.float32),
        }
        return session.run(None, feed)[0].ravel()

    return decode


def stock_wav2vec2(**settings):
    """Return the model as transformers runs it."""
    from safetensors.torch import load_file
    from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

    config, weights = Wav2Vec2Config(**settings), load_file(fetch(wav2vec2.WEIGHTS))
    return Wav2Vec2ForCTC.from_pretrained(None, config=config, state_dict=weights).eval()
