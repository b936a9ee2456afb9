"""A trained model put to work on more facts, or on another graph, with no training."""

import logging
from dataclasses import replace

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.growth import match_spellings
from kgzoo.data.loading import read_dataset
from kgzoo.data.metadata_files import add_metadata
from kgzoo.data.reading import Reading
from kgzoo.data.source import ResolvedSource
from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError, quietly
from kgzoo.model.model import Model
from kgzoo.model.reranking import Reranker
from kgzoo.model.transfer import Transfer
from kgzoo.ops.random_stream import PrivateRandomStream
from kgzoo.registry.settings import Settings, resolve
from kgzoo.training.fitter import fitter_for

log = logging.getLogger(__name__)


def extended_dataset(
    own: Dataset, source: ResolvedSource, settings: Settings, reading: Reading, keeps_own: bool
) -> Dataset:
    """With `keeps_own`, the source's training facts join the run's. Otherwise it replaces them."""
    if own.domains or source.has_two_domains:
        raise KgzooError("--facts and --graph are for one graph, not for two domains")
    other = read_dataset(replace(source, metadata=()), settings, reading)
    names = own.vocabulary.names()
    vocabulary = Vocabulary.from_names(names if keeps_own else names | {"entities": []})
    vocabulary.entities.frozen = False
    match_spellings(vocabulary, other.vocabulary)
    true, false = _translated(other, vocabulary)
    for sort, labels in vars(vocabulary).items():
        labels.describe(vars(own.vocabulary)[sort].metadata | vars(other.vocabulary)[sort].metadata)
    add_metadata(vocabulary, source.metadata, reading, adds_entities=keeps_own)
    vocabulary.freeze()
    if not keeps_own:
        if not len(true["train"]):
            raise KgzooError(f"{other.name} holds no true facts to answer from")
        learned = own.learned_in(vocabulary) or None
        return replace(
            other, vocabulary=vocabulary, splits=true, false_facts=false, pretrained=learned
        )
    train = FactTable.concat([own.splits["train"], true["train"]]).distinct()
    if denied := false.get("train"):
        train = train[~train.isin(denied)]
        had = [own.false_facts["train"]] if "train" in own.false_facts else []
        false = {"train": FactTable.concat([*had, denied])}
    name = own.name if other.name == own.name else f"{own.name} + {other.name}"
    false = {**own.false_facts, **({"train": false["train"]} if denied else {})}
    splits = {**own.splits, "train": train}
    return replace(own, name=name, vocabulary=vocabulary, splits=splits, false_facts=false)


def _translated(other: Dataset, vocabulary: Vocabulary) -> list[dict[str, FactTable]]:
    """Its true and its false facts, without the qualifiers whose roles the run does not know."""
    roles = Labels("role")
    roles.add(vocabulary.roles.names)
    roles.aliases, known = vocabulary.roles.aliases, len(roles)
    wider = replace(vocabulary, roles=roles)
    try:
        tables = [
            {split: wider.translate(facts, other.vocabulary) for split, facts in each.items()}
            for each in (other.splits, other.false_facts)
        ]
    except KgzooError as error:
        raise KgzooError(f"{other.name}: {error} (train --continue can add one)") from None
    if new := roles.names[known:]:
        count = sum(int((x.qualifiers[:, 0] >= known).sum()) for x in tables[0].values())
        log.warning(
            f"{count:,} qualifiers are left out, since the run does not know their {len(new):,} "
            f"roles, such as {new[0]!r}."
        )
    return [{split: _with_roles_below(known, x) for split, x in own.items()} for own in tables]


def _with_roles_below(limit: int, facts: FactTable) -> FactTable:
    kept = facts.qualifiers[:, 0] < limit
    widths = torch.repeat_interleave(facts.widths)[kept].bincount(minlength=len(facts))
    return FactTable.from_widths(facts.triples, facts.qualifiers[kept], widths).weighted(
        facts.weights
    )


@torch.no_grad()
def extended_model(trained: Model, own: Dataset, dataset: Dataset, settings: Settings) -> Model:
    with PrivateRandomStream(), quietly():
        model = Model(settings, dataset, trained.device)
        transfer = Transfer(own.vocabulary, dataset.vocabulary)
        transfer.set_weights(trained.scorer.state_dict(), model)
    model.refresh()
    was_seen = ~trained.unseen()
    places = own.vocabulary.entities.find_all(dataset.vocabulary.entities.names).to(model.device)
    has_vectors = any("entities" in axes.values() for axes in model.axes.values())
    if is_needed := has_vectors and bool((places < 0).any()):
        log.info(f"New entities: {int((places < 0).sum()):,} of {len(places):,}.")
        _require_inductive(settings)
        model.is_new = (places < 0) | ~was_seen[places]
    if not (trained.reranking or is_needed):
        return model
    state = (
        trained.reranking.reranker if trained.reranking else _unfitted(trained, settings)
    ).state_dict()
    with PrivateRandomStream():
        (reranker := settings.create("reranker", model.blueprint)).load_state_dict(state)
    return model.with_reranker(reranker, (places < 0) | ~was_seen[places])


def _require_inductive(settings: Settings) -> None:
    if not (settings.uses("reranker") and settings.component("reranker").load().inductive):
        raise KgzooError(
            "this run can rank only the entities that it was trained on; train with "
            f"--reranker {resolve({}).values['reranker']}, or add the facts with train --continue"
        )


def _unfitted(model: Model, settings: Settings) -> Reranker:
    """A graph that is too small to fit a reranker on can be studied in a moment."""
    with PrivateRandomStream():
        model = model.with_reranker(reranker := settings.create("reranker", model.blueprint))
        fitter_for(settings).study(model, progress=False)
        reranker.fit([])
    assert isinstance(reranker, Reranker)
    return reranker
