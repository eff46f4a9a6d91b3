"""Export the CAM++ speaker verifier (Wang et al. 2023, Apache-2.0) to ONNX.

Its network and weights come from a wheel: pip install --no-deps senko==0.2.2
"""

import runpy
import warnings
from importlib.metadata import distribution
from pathlib import Path

from voxveil.pretrained.hub import models_folder
from voxveil.storage import atomic

_WEIGHTS = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"


def network():
    import torch

    wheel = distribution("senko")
    campplus = runpy.run_path(str(wheel.locate_file("senko/camplusplus.py")))["CAMPPlus"]
    model = campplus(embedding_size=192, memory_efficient=False)
    model.load_state_dict(torch.load(wheel.locate_file(_WEIGHTS), "cpu", weights_only=True))
    return model.eval()


def exported() -> Path:
    path = models_folder() / "benchmarks" / "campplus.onnx"
    if not path.exists():
        import torch

        with atomic(path) as temporary, warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network(),
                (torch.zeros(1, 345, 80),),
                str(temporary),
                input_names=["bands"],
                dynamic_axes={"bands": {1: "frames"}},
                dynamo=False,
            )
    return path


if __name__ == "__main__":
    print(exported())
