"""The saved form of a run: JSON and safetensors, and no pickle."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.folder import FolderKind, end_replacement
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.division import team_model
from kgzoo.model.model import Model
from kgzoo.model.team import ALONE, Team
from kgzoo.registry.discovery import components, find
from kgzoo.registry.settings import CHOOSERS, Settings
from kgzoo.runs.parts import read_parts
from kgzoo.runs.tensor_file import encode_tensors, read_tensors
from kgzoo.training.trainer import History

log = logging.getLogger(__name__)

# Each format only adds to the one before, so an older run needs no migration.
FORMAT_VERSION = 4

MANIFEST = "run.json"
VOCABULARY = "vocabulary.json"
WEIGHTS = "weights.safetensors"
RERANKER = "reranker.safetensors"
FACTS = "facts.safetensors"
CHECKPOINT = "checkpoint.safetensors"
# A training keeps a whole run in this subfolder, so an earlier run lasts until the new one ends.
UNFINISHED = "unfinished"
RUN_FOLDER = FolderKind(
    "a run", (MANIFEST, VOCABULARY, WEIGHTS, RERANKER, FACTS, CHECKPOINT, UNFINISHED)
)

Parts = tuple[Settings, Dataset, Model, History, dict[str, str]]

_SIGNS_OF_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    SafetensorError,
)


def package_versions(settings: Settings) -> dict[str, str]:
    """The versions of torch and of every package that supplied a component."""
    used = [
        find(kind, settings.values[key]) for key, kind in CHOOSERS.items() if settings.uses(key)
    ]
    return {each.package: each.version for each in used} | {"torch": str(torch.__version__)}


def encode_run(
    settings: Settings, dataset: Dataset, model: Model, history: History, versions: dict[str, str]
) -> dict[str, bytes]:
    """This process's files."""
    files = encode_weights(model, model.scorer.state_dict())
    if model.team.rank:
        return files
    files |= encode_dataset(dataset)
    files[MANIFEST] = encode_manifest(settings, dataset, history, versions, bool(model.reranking))
    if model.reranking:
        files[RERANKER] = encode_tensors(model.reranking.reranker.state_dict())
    return files


def encode_weights(model: Model, weights: Mapping[str, Tensor]) -> dict[str, bytes]:
    return {WEIGHTS: encode_tensors(weights)} if model.divided or not model.team.rank else {}


def encode_manifest(
    settings: Settings, dataset: Dataset, history: History, versions: dict[str, str], reranked: bool
) -> bytes:
    manifest = {
        "format_version": FORMAT_VERSION,
        "versions": versions,
        "settings": settings.values,
        "data": {
            "name": dataset.name,
            "splits": list(dataset.splits),
            "held_out": dataset.held_out,
            "positional_roles": dataset.positional_roles,
            "fingerprint": dataset.fingerprint,
            "origin": dataset.origin,
        },
        "history": asdict(history),
        "reranked": reranked,
    }
    return json.dumps(manifest, indent=1).encode()


def encode_dataset(dataset: Dataset) -> dict[str, bytes]:
    facts = {
        f"{split}.{name}": tensor
        for split, table in dataset.splits.items()
        for name, tensor in table.tensors().items()
    }
    if dataset.domains:
        facts["domains"] = dataset.domains.membership
    words = dataset.vocabulary
    return {
        VOCABULARY: json.dumps(words.names() | {"aliases": words.entities.aliases}).encode(),
        FACTS: encode_tensors(facts),
    }


@contextmanager
def claimed(out: Path, team: Team) -> Iterator[None]:
    """The first process keeps other jobs from writing the run."""
    with ExitStack() as held:

        def claim() -> None:
            held.enter_context(RUN_FOLDER.claim(out))
            end_replacement(out / UNFINISHED)

        team.first(claim)
        yield


def run_folder(path: Path) -> Path:
    """`path` or, if its first training has not ended, the run so far."""
    if (path / MANIFEST).is_file():
        if (path / UNFINISHED).is_dir():
            log.warning("This is the earlier run at %s; a later training has not ended.", path)
        return path
    if not (path / UNFINISHED / MANIFEST).is_file():
        raise KgzooError(f"{path} is not a saved run: it has no {MANIFEST}")
    log.warning("The training of %s has not ended; these are its best weights so far.", path)
    return path / UNFINISHED


def read_run(path: Path, device: torch.device, team: Team = ALONE) -> Parts:
    with damage_explained(path):
        manifest = json.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise KgzooError(f"{path} has run format {version}, which needs a newer kgzoo")
        _require_plugins(path, manifest)
        settings, dataset = Settings(manifest["settings"]), _read_dataset(path, manifest["data"])
        with torch.random.fork_rng(devices=[]):
            model = team_model(settings, dataset, device, team, manifest.get("reranked", False))
            model.load(read_parts(path / WEIGHTS, read_tensors, settings, model))
            if manifest.get("reranked"):
                reranker = settings.create("reranker", model.blueprint)
                reranker.load_state_dict(read_tensors(path / RERANKER))
                model.rerank_with(reranker)
        history = History(**manifest["history"])
        return settings, dataset, model, history, dict(manifest["versions"])


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise KgzooError(f"the run {path} is damaged: {cause}") from error


def _require_plugins(path: Path, manifest: dict[str, Any]) -> None:
    for kind in ["scorer", "aggregator", *["reranker"] * manifest.get("reranked", False)]:
        if (name := manifest["settings"][kind]) not in [each.name for each in components(kind)]:
            packages = ", ".join(map(" ".join, manifest["versions"].items()))
            raise KgzooError(
                f"{path} needs the {kind} {name!r}, which no installed plugin has; "
                f"it was trained with {packages}. Install that, or call kgzoo.register first"
            )


def _read_dataset(path: Path, saved: dict[str, Any]) -> Dataset:
    # Copies, so that the run's folder can be replaced while this one is in use.
    facts = {name: ids.clone() for name, ids in read_tensors(path / FACTS).items()}
    splits = {
        split: FactTable(
            *(facts[f"{split}.{name}"] for name in ("triples", "qualifiers", "offsets"))
        )
        for split in saved["splits"]
    }
    names = json.loads((path / VOCABULARY).read_bytes())
    vocabulary = Vocabulary.from_names(names)
    vocabulary.entities.aliases = names.get("aliases", {})
    dataset = Dataset(
        saved["name"],
        vocabulary,
        splits,
        saved["positional_roles"],
        Domains(facts["domains"]) if "domains" in facts else None,
        tuple(saved.get("held_out", ())),
        saved.get("origin"),
    )
    if dataset.fingerprint != saved["fingerprint"]:
        raise ValueError("its vocabulary or facts differ from those it was saved with")
    return dataset
