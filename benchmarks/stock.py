"""Pretrained models as their own libraries run them."""

import numpy as np
import onnx

from voxveil.pretrained import piper, wav2vec2, whisper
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

    session = onnxruntime.InferenceSession(built(f"stock-{voice}", build, piper))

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


def stock_whisper():
    """Return a function from at most 30 s of English to its text, as transformers runs it."""
    import torch
    import transformers
    from safetensors.torch import load_file
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch(whisper.TOKENS)))
    prompt = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|><|endoftext|>"
    *start, end = tokenizer.encode(prompt, add_special_tokens=False).ids
    sizes = {"layers": 12, "attention_heads": whisper.HEADS, "ffn_dim": 3072}
    config = transformers.WhisperConfig(
        d_model=768,
        eos_token_id=end,
        pad_token_id=end,
        decoder_start_token_id=start[0],
        **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()},
    )
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        None, config=config, state_dict=load_file(fetch(whisper.WEIGHTS))
    )
    extract = transformers.WhisperFeatureExtractor()

    def read(audio: np.ndarray) -> str:
        features = extract(audio, sampling_rate=whisper.RATE, return_tensors="pt").input_features
        tokens = transformers.GenerationMixin.generate(
            model, features, decoder_input_ids=torch.tensor([start]), max_new_tokens=200
        )
        return tokenizer.decode(tokens[0].tolist())

    return read
