"""The saved form of a run: JSON and safetensors, and no pickle."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.folder import FolderKind
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.registry.discovery import find
from kgzoo.registry.settings import CHOOSERS, Settings
from kgzoo.training.trainer import History

# Format 1 is format 2 without domains and aliases.
FORMAT_VERSION = 2

MANIFEST = "run.json"
VOCABULARY = "vocabulary.json"
WEIGHTS = "weights.safetensors"
FACTS = "facts.safetensors"
RUN_FOLDER = FolderKind("a run", (MANIFEST, VOCABULARY, WEIGHTS, FACTS))

Parts = tuple[Settings, Dataset, Model, History, dict[str, str]]


def package_versions(settings: Settings) -> dict[str, str]:
    """The versions of torch and of every package that supplied a component."""
    used = [
        find(kind, settings.values[key]) for key, kind in CHOOSERS.items() if key in settings.values
    ]
    return {each.package: each.version for each in used} | {"torch": str(torch.__version__)}


def encode_run(
    settings: Settings, dataset: Dataset, model: Model, history: History, versions: dict[str, str]
) -> dict[str, bytes]:
    manifest = {
        "format_version": FORMAT_VERSION,
        "versions": versions,
        "settings": settings.values,
        "data": {
            "name": dataset.name,
            "splits": list(dataset.splits),
            "positional_roles": dataset.positional_roles,
            "fingerprint": dataset.fingerprint(),
        },
        "history": asdict(history),
    }
    facts = {
        f"{split}.{name}": tensor
        for split, table in dataset.splits.items()
        for name, tensor in table.tensors().items()
    }
    if dataset.domains:
        facts["domains"] = dataset.domains.membership
    words = dataset.vocabulary
    return {
        MANIFEST: json.dumps(manifest, indent=1).encode(),
        VOCABULARY: json.dumps(words.names() | {"aliases": words.entities.aliases}).encode(),
        WEIGHTS: _encode_tensors(model.scorer.state_dict()),
        FACTS: _encode_tensors(facts),
    }


def read_run(path: Path, device: torch.device) -> Parts:
    if not (path / MANIFEST).is_file():
        raise KgzooError(f"{path} is not a saved run: it has no {MANIFEST}")
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise KgzooError(f"{path} has run format {version}, which needs a newer kgzoo")
        settings, dataset = Settings(manifest["settings"]), _read_dataset(path, manifest["data"])
        with torch.random.fork_rng(devices=[]):
            model = Model(settings, dataset, device)
        model.load(safetensors.torch.load_file(path / WEIGHTS))
        return settings, dataset, model, History(**manifest["history"]), manifest["versions"]
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise KgzooError(f"the run {path} is damaged: {type(error).__name__}: {error}") from error


def _read_dataset(path: Path, saved: dict[str, Any]) -> Dataset:
    facts = safetensors.torch.load_file(path / FACTS)
    splits = {
        split: FactTable(
            *(facts[f"{split}.{name}"] for name in ("triples", "qualifiers", "offsets"))
        )
        for split in saved["splits"]
    }
    names = json.loads((path / VOCABULARY).read_bytes())
    vocabulary = Vocabulary.from_names(names)
    vocabulary.entities.aliases = names.get("aliases", {})
    domains = Domains(facts["domains"]) if "domains" in facts else None
    dataset = Dataset(saved["name"], vocabulary, splits, saved["positional_roles"], domains)
    if dataset.fingerprint() != saved["fingerprint"]:
        raise ValueError("its vocabulary or facts differ from those it was saved with")
    return dataset


def _encode_tensors(tensors: dict[str, Tensor]) -> bytes:
    # Copies, since safetensors refuses views and tied weights.
    layout = torch.contiguous_format
    return safetensors.torch.save(
        {
            name: tensor.to("cpu", copy=True, memory_format=layout)
            for name, tensor in tensors.items()
        }
    )
