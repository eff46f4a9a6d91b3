"""Speech recognition by a server that gets the words but little of the voice (Srivastava 2020)."""

from typing import TYPE_CHECKING

from voxveil.asr.decoder import Decoder, decode
from voxveil.asr.encoder import Encoder, encode
from voxveil.asr.encoding import Encoding
from voxveil.asr.model import Model
from voxveil.lazy import importer

if TYPE_CHECKING:
    from voxveil.asr.auditor import audit as audit
    from voxveil.asr.service import application as application
    from voxveil.asr.service import serve as serve
    from voxveil.asr.training.run import train as train

__all__ = ["Decoder", "Encoder", "Encoding", "Model", "decode", "encode"]

_LATE = {"application": "service", "serve": "service", "train": "training.run", "audit": "auditor"}
__getattr__, __dir__ = importer(__name__, _LATE, extra="train")
