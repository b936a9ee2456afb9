"""Vectors of texts from a pretrained sentence encoder. Each list of texts is encoded only once."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from kgzoo import KgzooError

USUAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_CACHED_FROM = 100


def is_installed() -> bool:
    return find_spec("sentence_transformers") is not None


@cache
def load_encoder(name: str) -> Any:
    """From a folder, or by its name on the Hugging Face hub."""
    if not is_installed():
        raise KgzooError("reading names and descriptions needs: pip install 'kgzoo[text]'")
    from sentence_transformers import SentenceTransformer  # optional, and slow to import

    try:
        return SentenceTransformer(name, device="cpu")
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KgzooError(
            f"cannot load the text encoder {name!r}: {cause} "
            "To train without one, pass --text-encoder none."
        ) from error


def encode(texts: list[str], name: str, device: torch.device) -> Tensor:
    """Unit vectors, in half precision and on the CPU."""
    # A folder's model may be trained on under the same name.
    files = sorted(Path(name).glob("*.safetensors"))
    version = [(str(file.resolve()), file.stat().st_mtime_ns) for file in files]
    key = hashlib.sha256(json.dumps([name, version, texts]).encode()).hexdigest()
    path = user_cache_path("kgzoo") / "text" / f"{key}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)["vectors"]
    is_long = len(texts) >= _CACHED_FROM
    vectors: Tensor = load_encoder(name).encode(
        texts,
        batch_size=64,
        convert_to_tensor=True,
        normalize_embeddings=True,
        show_progress_bar=False,
        device=str(device),
    )
    vectors = vectors.half().cpu().clone()
    if is_long:
        with suppress(OSError, SafetensorError):  # the cache only saves time
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file({"vectors": vectors}, path)
    return vectors
