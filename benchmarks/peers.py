"""PyKEEN and TorchKGE on a kgzoo dataset. Their times are scaled up from samples."""

import logging
from dataclasses import dataclass, field

import torch
import torchkge
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import model_resolver
from pykeen.predict import predict_target
from pykeen.training import training_loop_resolver
from pykeen.triples import CoreTriplesFactory

import kgzoo
import kgzoo_pykeen.models  # noqa: F401  (so that kgzoo-NAME resolves)
from measure import timed

logging.getLogger("pykeen").setLevel(logging.ERROR)

# By kgzoo's scorer: the peer's model, how many reals one of its dimensions has, and its options.
PYKEEN_MODELS = {
    "distmult": ("DistMult", 1, {}),
    "complex": ("ComplEx", 2, {}),
    "rescal": ("RESCAL", 1, {}),
    "transe": ("TransE", 1, {"scoring_fct_norm": 2}),
    "rotate": ("RotatE", 2, {}),
    "mure": ("MuRE", 1, {}),
    "m-transh": ("TransH", 1, {}),
}
TORCHKGE_MODELS = {
    "distmult": (torchkge.models.DistMultModel, 1),
    "complex": (torchkge.models.ComplExModel, 2),
    "rescal": (torchkge.models.RESCALModel, 1),
    "transe": (torchkge.models.TransEModel, 1),
}


@dataclass(frozen=True)
class Training:
    batch_size: int
    negatives: int
    optimizer: str
    loop: str = "slcwa"
    loop_options: dict = field(default_factory=dict)


def extrapolated(work, triples, count):
    """From two sizes of sample, so that the time to set up is counted only once."""
    sample = triples[torch.randperm(len(triples))[:count]]
    few = len(sample) // 8
    work(sample[:few])
    short, long = timed(lambda: work(sample[:few]))[1], timed(lambda: work(sample))[1]
    return long + max(0, long - short) * (len(triples) - len(sample)) / (len(sample) - few)


class Pykeen:
    """With `bridged`, the model is kgzoo's own scorer inside PyKEEN."""

    def __init__(self, data, scorer, dim, device, reciprocal=False, bridged=False, **options):
        name, reals, own = (f"kgzoo-{scorer}", 1, {}) if bridged else PYKEEN_MODELS[scorer]
        self.data, self.reciprocal = data, reciprocal
        options = own | options | {"embedding_dim": dim // reals, "random_seed": 0}
        factory = self._factory(data.splits["train"].triples)
        self.model = model_resolver.make(name, options, triples_factory=factory).to(device)

    def _factory(self, triples):
        sizes = self.data.vocabulary.sizes
        return CoreTriplesFactory(triples, sizes.entities, sizes.relations, self.reciprocal)

    def epoch_seconds(self, how, sample):
        optimizer = getattr(torch.optim, how.optimizer)(self.model.parameters())
        options = {"model": self.model, "optimizer": optimizer, **how.loop_options}
        if how.loop == "slcwa":
            options["negative_sampler_kwargs"] = {"num_negs_per_pos": how.negatives}

        def fit(triples):
            factory = self._factory(triples)
            loop = training_loop_resolver.make(
                how.loop, options, triples_factory=factory, automatic_memory_optimization=False
            )
            loop.train(factory, 1, how.batch_size, use_tqdm=False, pin_memory=False)

        return extrapolated(fit, self.data.splits["train"].triples, sample)

    def ranking_seconds(self, batch_size, sample):
        known = self.data.facts(*kgzoo.SPLITS).triples

        def rank(triples):
            options = {"use_tqdm": False, "additional_filter_triples": known}
            evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False)
            evaluator.evaluate(self.model, triples, batch_size, **options)

        return extrapolated(rank, self.data.splits["test"].triples, sample)

    def predict(self, head, relation):
        return predict_target(self.model, head=head, relation=relation).df.head(10)


class Torchkge:
    def __init__(self, data, scorer, dim, device, reciprocal=False):
        (model, reals), sizes = TORCHKGE_MODELS[scorer], data.vocabulary.sizes
        self.data, self.device, self.reciprocal = data, device, reciprocal
        self.model = model(dim // reals, sizes.entities, sizes.relations).to(device)
        self.whole = self._graph(data.facts(*kgzoo.SPLITS).triples)

    def _graph(self, triples, **filters):
        columns = dict(zip(("heads", "relations", "tails"), triples.T, strict=True))
        words = self.data.vocabulary
        labels = {"ent2ix": dict(words.entities), "rel2ix": dict(words.relations)}
        return torchkge.KnowledgeGraph(kg=columns, **labels, **filters)

    def epoch_seconds(self, how, sample):
        """With its margin loss. It has no reciprocals, so it takes the facts twice for them."""
        sampler = torchkge.sampling.UniformNegativeSampler(self.whole, n_neg=how.negatives)
        optimizer = getattr(torch.optim, how.optimizer)(self.model.parameters())
        loss = torchkge.MarginLoss(1.0)

        def fit(triples):
            for batch in triples.repeat(1 + self.reciprocal, 1).split(how.batch_size):
                head, relation, tail = batch.to(self.device).T
                negatives = sampler.corrupt_batch(head, tail, relation)
                optimizer.zero_grad()
                loss(*self.model(head, tail, relation, *negatives)).backward()
                optimizer.step()

        return extrapolated(fit, self.data.splits["train"].triples, sample)

    def ranking_seconds(self, batch_size, sample):
        names = (f"dict_of_{name}" for name in ("heads", "tails", "rels"))
        filters = {name: getattr(self.whole, name) for name in names}

        @torch.no_grad()
        def rank(triples):
            graph = self._graph(triples, **filters)
            torchkge.LinkPredictionEvaluator(self.model, graph).evaluate(batch_size, verbose=False)

        return extrapolated(rank, self.data.splits["test"].triples, sample)
