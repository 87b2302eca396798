"""Serialize and load a trained network with the latent codes of its training pairs."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array
from errant_gui.futures.model.config import NetworkConfig
from errant_gui.futures.model.network import CrossNetwork
from errant_gui.futures.model.weights import compute_weights_digest, resolve_weights_path
from errant_gui.ml.weights import WEIGHT_LOAD_ERRORS, translate_weight_errors


class LatentBank(NamedTuple):
    """Empirical distribution that futures are sampled from, with one row per training pair.

    The field names are keys in the weights file.
    """

    codes: Float32Array
    cameras: Float32Array
    looks: Float32Array
    """Unit-length descriptor of each pair's first frame, for nearest-neighbor search."""


@dataclass(frozen=True)
class FuturesModel:
    """A trained network with its latent bank."""

    network: CrossNetwork
    bank: LatentBank
    origin: str = ""
    """For an adaptation, the digest of the base weights. Otherwise empty."""
    min_similarity: float = -1
    """For an adaptation, how similar a still must be to a row of `bank` for it to be used."""

    def to_bytes(self) -> bytes:
        """Return the contents of a safetensors file, in half precision."""
        named_tensors = {
            f"network/{name}": tensor for name, tensor in self.network.state_dict().items()
        }
        named_tensors |= {
            f"bank/{name}": torch.tensor(array) for name, array in self.bank._asdict().items()
        }
        tensors = {
            name: tensor.detach().cpu().half().contiguous()
            for name, tensor in named_tensors.items()
        }
        # safetensors reads metadata only from files, and adaptations are passed as bytes, so the
        # metadata is stored in tensors.
        metadata = {"design": self.network.config.model_dump_json(), "origin": self.origin}
        if self.origin:
            metadata["min_similarity"] = repr(self.min_similarity)
        return save(tensors | {name: _encode_text(text) for name, text in metadata.items()})


def load_futures_model(
    weights_file: Path | None = None, adaptation: bytes | Path | None = None
) -> FuturesModel:
    """Load the base model or, if `adaptation` is given, that fine-tuned version of it.

    `weights_file` is the path of the base weights, by default those that ship with Errant.
    """
    if adaptation is None:
        with translate_weight_errors(path := resolve_weights_path(weights_file), "futures"):
            return _deserialize_model(path.read_bytes())
    try:
        model = _deserialize_model(
            adaptation if isinstance(adaptation, bytes) else adaptation.read_bytes()
        )
    except WEIGHT_LOAD_ERRORS as error:
        raise ErrantError(
            "The adaptation is missing or damaged. Adapt to the film again."
        ) from error
    if model.origin != compute_weights_digest(weights_file):
        raise ErrantError(
            "The adaptation was made from another version of the model. Adapt to the film again."
        )
    return model


def _deserialize_model(data: bytes) -> FuturesModel:
    tensors = load(data)
    network = CrossNetwork(NetworkConfig.model_validate_json(_decode_text(tensors["design"])))
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    bank = LatentBank(
        *(tensors[f"bank/{name}"].numpy().astype(np.float32) for name in LatentBank._fields)
    )
    if origin := _decode_text(tensors["origin"]):
        return FuturesModel(network, bank, origin, float(_decode_text(tensors["min_similarity"])))
    return FuturesModel(network, bank)


def _encode_text(text: str) -> Tensor:
    return torch.tensor(list(text.encode()), dtype=torch.uint8)


def _decode_text(tensor: Tensor) -> str:
    return bytes(tensor.tolist()).decode()
