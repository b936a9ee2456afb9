"""kgzoo's scorers as PyKEEN models. Importing this module makes their names resolve."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import torch
from pykeen.losses import CrossEntropyLoss
from pykeen.models import Model, model_resolver
from torch import Tensor

import kgzoo
from kgzoo import Domains, Facts, KgzooError
from kgzoo_pykeen.data import from_pykeen

log = logging.getLogger("kgzoo.pykeen")

_COLUMNS = "head", "relation", "tail"
_SPLITS = {"validation": "valid", "testing": "test"}


class KgzooModel(Model):
    """The `scorer`, given by name or as a class, with kgzoo's options as further arguments.

    `domain_regularizer` needs `domains`: the entities' labels for each of two graphs.
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": {"type": int, "low": 16, "high": 256, "q": 16}
    }
    loss_default = CrossEntropyLoss
    loss_default_kwargs: ClassVar[Mapping[str, Any]] = {}
    scorer_name: ClassVar[str | None] = None

    def __init__(
        self,
        *,
        triples_factory: Any,
        scorer: str | type | None = None,
        embedding_dim: int | None = None,
        domain_regularizer: str | type | None = None,
        domains: Sequence[Iterable[str]] | None = None,
        loss: Any = None,
        loss_kwargs: Mapping[str, Any] | None = None,
        predict_with_sigmoid: bool = False,
        random_seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            triples_factory=triples_factory,
            loss=loss,
            loss_kwargs=loss_kwargs,
            predict_with_sigmoid=predict_with_sigmoid,
            random_seed=random_seed,
        )
        for name, (harmless, advice) in self._fixed_options().items():
            if options.get(name) not in (None, harmless):
                raise KgzooError(f"{name}={options[name]!r} has no effect in PyKEEN; {advice}")
        self._dataset = _with_domains(from_pykeen(triples_factory), domains)
        self._options = {"dim": embedding_dim, **options} | {
            "reranker": "none",
            "scorer": scorer or self.scorer_name,
            "regularizer": domain_regularizer,
            "reciprocal": self.use_inverse_triples,
        }
        run = self._untrained()
        self.scorer, self._facts, self._dim = run.model.scorer, run.model.train, run.model.dim
        self._regularizer = self._new_regularizer(run)
        self._step_entities: Tensor | None = None
        self._has_read = False
        self.scorer.register_load_state_dict_post_hook(self._forget_reading)  # type: ignore[no-untyped-call]

    def to_run(self, dataset: Any = None, **factories: Any) -> kgzoo.Run:
        """A kgzoo run with these weights, to save, ask and export.

        PyKEEN shows a model only the training facts. Give the others, which filtering needs, as
        the `dataset` or as the factories `validation` and `testing`.
        """
        run = self._untrained(start_from=None, dim=self._dim)
        run.model.load(self.scorer.state_dict())
        if dataset is None and not factories:
            log.warning(
                "This run has only the training facts, so it cannot filter by the validation and "
                "test facts; pass the dataset to to_run()."
            )
        splits = _other_splits(run.dataset, dataset, factories)
        return replace(run, dataset=replace(run.dataset, splits={**run.dataset.splits, **splits}))

    def score_hrt(self, hrt_batch: Tensor, *, mode: Any = None) -> Tensor:
        return self._score(dict(zip(_COLUMNS, hrt_batch.T[..., None], strict=True)))

    def score_t(self, hr_batch: Tensor, *, tails: Tensor | None = None, **how: Any) -> Tensor:
        return self._score_all("tail", hr_batch, tails, how.get("slice_size"))

    def score_h(self, rt_batch: Tensor, *, heads: Tensor | None = None, **how: Any) -> Tensor:
        return self._score_all("head", rt_batch, heads, how.get("slice_size"))

    def score_r(self, ht_batch: Tensor, *, relations: Tensor | None = None, **how: Any) -> Tensor:
        return self._score_all("relation", ht_batch, relations, how.get("slice_size"))

    def collect_regularization_term(self) -> Tensor:
        """PyKEEN's own regularizers see no ids, so the domain term is added here, once a step."""
        ids, self._step_entities, self._has_read = self._step_entities, None, False
        if self._regularizer is None or ids is None:
            return torch.zeros((), device=self.device)
        return self._regularizer.penalty(ids)

    def train(self, mode: bool = True) -> Self:
        """PyKEEN calls this as each epoch begins, which is all that a model learns of epochs."""
        if mode and self._regularizer is not None:
            with torch.no_grad():
                self._regularizer.end_epoch()
        self._has_read &= mode == self.training
        return super().train(mode)

    def _reset_parameters_(self) -> None:
        run = self._untrained(seed=int(torch.randint(2**62, ())))
        self.scorer.load_state_dict(run.model.scorer.state_dict())
        self._regularizer = self._new_regularizer(run)

    def _forget_reading(self, *_: Any) -> None:
        """A `GraphScorer` computes its vectors from its weights, so new weights outdate them."""
        self._has_read = False

    def _fixed_options(self) -> dict[str, tuple[Any, str]]:
        """Options that the bridge sets: the value that agrees with it, and what to do instead."""
        return {
            "reranker": ("none", "only kgzoo.train fits one"),
            "regularizer": ("none", "pass domain_regularizer and domains"),
            "reciprocal": (self.use_inverse_triples, "set the dataset's create_inverse_triples"),
        }

    def _get_entity_len(self, *, mode: Any = None) -> int:
        return self.num_entities

    def _untrained(self, **changes: Any) -> kgzoo.Run:
        return kgzoo.untrained(self._dataset, device="cpu", **self._options | changes)

    def _new_regularizer(self, run: kgzoo.Run) -> kgzoo.DomainRegularizer | None:
        if not run.settings.uses("regularizer"):
            return None
        return run.settings.create("regularizer", self.scorer.entities, self._dataset)

    def _score_all(
        self, slot: str, batch: Tensor, ids: Tensor | None, slice_size: int | None
    ) -> Tensor:
        if ids is None:
            count = self.num_relations if slot == "relation" else self.num_entities
            ids = torch.arange(count, device=batch.device)
        names = [name for name in _COLUMNS if name != slot]
        fixed = dict(zip(names, batch.T[..., None], strict=True))
        parts = torch.atleast_2d(ids).split(slice_size or ids.shape[-1], 1)
        scores = [self._score(fixed | {slot: part}, slot) for part in parts]
        return scores[0] if len(scores) == 1 else torch.cat(scores, 1)

    def _score(self, ids: dict[str, Tensor], open_slot: str | None = None) -> Tensor:
        if self.use_inverse_triples:  # PyKEEN's ids are 2r and 2r + 1
            relation = ids["relation"]
            ids["relation"] = relation // 2 + relation % 2 * self.num_real_relations
        if self.training and self._step_entities is None:  # the true facts come first
            ends = [ids[end].flatten() for end in ("head", "tail") if end != open_slot]
            self._step_entities = torch.cat(ends)
        if self.scorer.reads_graph and not self._has_read:
            self.scorer.read(self._visible(ids, open_slot))
            self._has_read = True
        shape = torch.broadcast_shapes(*(each.shape for each in ids.values()))
        return self.scorer.score(Facts(**ids, qualifiers=())).expand(shape).contiguous()

    def _visible(self, ids: dict[str, Tensor], open_slot: str | None) -> kgzoo.FactTable:
        """In training, a scorer that reads the graph must not see what it is about to predict."""
        facts = self._facts.to(self.device)
        if not self.training:
            return facts
        given = [place for place, name in enumerate(_COLUMNS) if name != open_slot]
        scale = facts.triples.new_tensor(
            [self.num_entities * self.num_relations, self.num_entities, 1]
        )
        asked = sum(ids[_COLUMNS[place]] * scale[place] for place in given)
        inverse = facts.triples.flip(1) + facts.triples.new_tensor([0, self.num_real_relations, 0])
        hidden = [
            torch.isin((triples * scale)[:, given].sum(1), asked)
            for triples in [facts.triples, inverse][: 1 + self.use_inverse_triples]
        ]
        return facts[~torch.stack(hidden).any(0)]


def _other_splits(
    own: kgzoo.Dataset, dataset: Any, factories: Mapping[str, Any]
) -> dict[str, kgzoo.FactTable]:
    parts = []
    if dataset is not None:
        if not (given := from_pykeen(dataset)).splits.keys() & _SPLITS.values():
            raise KgzooError("to_run takes a Dataset, or factories as validation= and testing=")
        parts += [(split, given, split) for split in _SPLITS.values() if split in given.splits]
    for name, factory in factories.items():
        if name not in _SPLITS:
            raise kgzoo.unknown("argument", name, _SPLITS)
        if factory is not None:
            parts.append((_SPLITS[name], from_pykeen(factory), "train"))
    return {
        split: own.vocabulary.translate(given.splits[name], given.vocabulary)
        for split, given, name in parts
    }


def _with_domains(dataset: kgzoo.Dataset, domains: Sequence[Iterable[str]] | None) -> kgzoo.Dataset:
    if domains is None:
        return dataset
    labels = dataset.vocabulary.entities
    membership = torch.zeros(len(labels), dtype=torch.long)
    if len(domains) != 2:
        raise KgzooError("domains takes two lists of labels, one for each graph")
    for domain, own in enumerate(domains, 1):
        membership[labels.ids(own)] |= domain
    if not membership.all():
        raise KgzooError(f"{labels.names[int(membership.argmin())]!r} is in neither of the domains")
    return replace(dataset, domains=Domains(membership))


def _register_models() -> None:
    for name in dict.fromkeys(part.name for part in kgzoo.components("scorer")):
        title = "Kgzoo" + "".join(filter(str.isalnum, name.title()))
        # A name in this module, so that PyKEEN can pickle the model.
        globals()[title] = made = type(title, (KgzooModel,), {"scorer_name": name})
        made.__module__ = __name__
        is_free = model_resolver.normalize(name) not in model_resolver.lookup_dict
        model_resolver.register(made, synonyms=[name] * is_free, raise_on_conflict=False)


_register_models()
