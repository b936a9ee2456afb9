"""The saved form of a run: JSON and safetensors, and no pickle."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.metadata import Metadata
from kgzoo.data.output import Content, FolderKind, end_replacement, is_half_replaced, recovered
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.distributed.files import read_parts
from kgzoo.distributed.group import ALONE, ProcessGroup
from kgzoo.distributed.model import build_model
from kgzoo.errors import KgzooError, is_out_of_memory
from kgzoo.model.model import Model
from kgzoo.ops.random_stream import PrivateRandomStream
from kgzoo.registry.core_options import SPLITS
from kgzoo.registry.discovery import components, find
from kgzoo.registry.settings import CHOOSERS, Settings
from kgzoo.runs.tensor_file import TensorFile, read_state, read_tensors, stored_checksum
from kgzoo.training.trainer import History

log = logging.getLogger(__name__)

# Each format only adds to the one before, so an older run needs no migration.
FORMAT_VERSION = 5
_FIRST_WITH_CHECKSUMS = 5

MANIFEST = "run.json"
VOCABULARY = "vocabulary.json"
METADATA = "metadata.json"
WEIGHTS = "weights.safetensors"
RERANKER = "reranker.safetensors"
FACTS = "facts.safetensors"
CHECKPOINT = "checkpoint.safetensors"
# A training keeps a whole run in this subfolder, so an earlier run lasts until the new one ends.
UNFINISHED = "unfinished"
# Marks a saved run as due to be replaced, until the new training has its first checkpoint.
RESTARTED = "restarted"
RUN_FOLDER = FolderKind(
    "a run",
    (MANIFEST, VOCABULARY, METADATA, WEIGHTS, RERANKER, FACTS, CHECKPOINT, UNFINISHED, RESTARTED),
)
_FALSE = "false_"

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
) -> dict[str, Content]:
    """This process's files."""
    files = encode_weights(model, model.scorer.state_dict())
    if model.group.rank:
        return files
    files |= encode_dataset(dataset)
    files[MANIFEST] = encode_manifest(settings, dataset, history, versions, bool(model.reranking))
    if model.reranking:
        files[RERANKER] = TensorFile(model.reranking.reranker.state_dict())
    return files


def encode_weights(model: Model, weights: Mapping[str, Tensor]) -> dict[str, Content]:
    return {WEIGHTS: TensorFile(weights)} if model.sharded or not model.group.rank else {}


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
            "has_metadata": any(labels.metadata for labels in vars(dataset.vocabulary).values()),
            "columns": dataset.columns,
        },
        "history": asdict(history),
        "reranked": reranked,
    }
    return encode_checked(manifest)


def with_checksums(files: Mapping[str, Content]) -> dict[str, Content]:
    """A finished run's files, with a manifest that tells its tensors from any other run's."""
    encoded = files[MANIFEST]
    assert isinstance(encoded, bytes)
    tensor_files = {
        name: stored_checksum(content)
        for name, content in sorted(files.items())
        if name.endswith(".safetensors")
    }
    return {**files, MANIFEST: encode_checked(json.loads(encoded) | {"files": tensor_files})}


def encode_checked(manifest: Mapping[str, Any]) -> bytes:
    return json.dumps({**manifest, "checksum": _checksum(manifest)}, indent=1).encode()


def _checksum(manifest: Mapping[str, Any]) -> str:
    """Of the content and not the bytes, whose line ends git may change."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def encode_dataset(dataset: Dataset) -> dict[str, Content]:
    false = {_FALSE + split: table for split, table in dataset.false_facts.items()}
    facts = {
        f"{split}.{name}": tensor
        for split, table in {**dataset.splits, **false, "pretrained": dataset.pretrained}.items()
        if table is not None
        for name, tensor in table.tensors().items()
    }
    if dataset.domains:
        facts["domains"] = dataset.domains.membership
    words = dataset.vocabulary
    files: dict[str, Content] = {
        VOCABULARY: json.dumps(words.names() | {"aliases": words.entities.aliases}).encode(),
        FACTS: TensorFile(facts),
    }
    if known := {sort: vars(own.metadata) for sort, own in vars(words).items() if own.metadata}:
        files[METADATA] = encode_checked(known | {"of": dataset.fingerprint})
    return files


@contextmanager
def claimed(out: Path, group: ProcessGroup) -> Iterator[None]:
    """The first process keeps other jobs from writing the run."""
    with ExitStack() as held:

        def claim() -> None:
            held.enter_context(RUN_FOLDER.claim(out))
            end_replacement(out / UNFINISHED)

        group.first(claim)
        yield


def run_folder(path: Path) -> Path:
    """`path` or, if its first training has not ended, the run so far."""
    if is_half_replaced(recovered(path) / UNFINISHED):
        with suppress(KgzooError), claimed(path, ALONE):
            pass
    if (path / MANIFEST).is_file():
        if (path / UNFINISHED).is_dir() or (path / RESTARTED).exists():
            log.warning("This is the earlier run at %s; a later training has not ended.", path)
        return path
    if not (path / UNFINISHED / MANIFEST).is_file():
        raise KgzooError(f"{path} is not a saved run: it has no {MANIFEST}")
    log.warning("The training of %s has not ended; these are its best weights so far.", path)
    return path / UNFINISHED


def read_run(path: Path, device: torch.device, group: ProcessGroup = ALONE) -> Parts:
    with damage_explained(path):
        manifest = json.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise KgzooError(f"{path} has run format {version}, which needs a newer kgzoo")
        if version >= _FIRST_WITH_CHECKSUMS or "checksum" in manifest:
            _verify(path, manifest)
        _require_plugins(path, manifest)
        settings, dataset = Settings(manifest["settings"]), _read_dataset(path, manifest["data"])
        with PrivateRandomStream():
            model = build_model(settings, dataset, device, group, manifest.get("reranked", False))
            model.load(read_parts(path / WEIGHTS, read_tensors, model))
            if manifest.get("reranked"):
                reranker = settings.create("reranker", model.blueprint)
                reranker.load_state_dict(read_tensors(path / RERANKER))
                model = model.with_reranker(reranker)
        history = History(**manifest["history"])
        return settings, dataset, model, history, dict(manifest["versions"])


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        if is_out_of_memory(error) or isinstance(error, torch.AcceleratorError):
            raise
        if isinstance(error, PermissionError):
            raise KgzooError(f"cannot read the run {path}: {error}") from error
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise KgzooError(f"the run {path} is damaged: {cause}") from error


def _verify(path: Path, manifest: dict[str, Any]) -> None:
    if manifest["checksum"] != _checksum(manifest):
        raise ValueError(f"{MANIFEST} has changed since it was saved")
    # An unfinished run lists none, since its files are replaced one at a time.
    for name, checksum in manifest.get("files", {}).items():
        if (
            not name.startswith("checkpoint.")
            and stored_checksum(path / Path(name).name) != checksum
        ):
            raise ValueError(f"{name} belongs to another run")


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Checked only here, since a run opens without its checkpoint."""
    listed = json.loads(path.with_name(MANIFEST).read_bytes()).get("files")
    if listed and stored_checksum(path) != listed.get(path.name):
        raise ValueError(f"{path.name} belongs to another run")
    return read_state(path)


def _require_plugins(path: Path, manifest: dict[str, Any]) -> None:
    for kind in ["scorer", "aggregator", *["reranker"] * manifest.get("reranked", False)]:
        if (name := manifest["settings"][kind]) not in [each.name for each in components(kind)]:
            packages = ", ".join(map(" ".join, manifest["versions"].items()))
            raise KgzooError(
                f"{path} needs the {kind} {name!r}, which no installed plugin has; "
                f"it was trained with {packages}. Install that, or call kgzoo.register first"
            )


def _read_dataset(path: Path, saved: dict[str, Any]) -> Dataset:
    facts = read_tensors(path / FACTS)

    def table(split: str) -> FactTable:
        ids = (facts[f"{split}.{x}"] for x in ("triples", "qualifiers", "offsets"))
        return FactTable(*ids).weighted(facts.get(f"{split}.weights"))

    names = json.loads((path / VOCABULARY).read_bytes())
    vocabulary = Vocabulary.from_names(names)
    vocabulary.entities.aliases = names.get("aliases", {})
    dataset = Dataset(
        saved["name"],
        vocabulary,
        {split: table(split) for split in saved["splits"]},
        saved["positional_roles"],
        Domains(facts["domains"]) if "domains" in facts else None,
        tuple(saved.get("held_out", ())),
        saved.get("origin"),
        table("pretrained") if "pretrained.triples" in facts else None,
        {x: table(_FALSE + x) for x in SPLITS if f"{_FALSE}{x}.triples" in facts},
        saved.get("columns", {}),
    )
    if saved.get("has_metadata"):
        known = json.loads((path / METADATA).read_bytes())
        if known["checksum"] != _checksum(known) or known["of"] != saved["fingerprint"]:
            raise ValueError(f"{METADATA} has changed since it was saved")
        for sort, labels in vars(vocabulary).items():
            labels.metadata = Metadata(**known.get(sort, {}))
    if dataset.fingerprint != saved["fingerprint"]:
        raise ValueError("its vocabulary or facts differ from those it was saved with")
    return dataset
