"""`kgzoo.testing`: every built-in passes, and each check catches what it is for."""

import random
from dataclasses import dataclass

import pytest
import torch

import kgzoo
from kgzoo.testing import assert_contract, check
from support import same_weights


@pytest.mark.parametrize("part", kgzoo.components(), ids=lambda part: f"{part.kind} {part.name}")
def test_every_built_in_keeps_its_contract(part):
    assert_contract(part.name, part.kind)


def test_and_transe_in_the_l1_norm():
    assert_contract("transe", norm=1)


class Dot(kgzoo.Scorer):
    """A scorer as one writes it in a notebook."""

    reads_qualifiers = False

    @dataclass(frozen=True)
    class Options:
        spread: float = kgzoo.option(0.1, "Spread of the first weights.")

    def __init__(self, options, blueprint):
        super().__init__()
        self.entities = kgzoo.Table(options.spread * torch.randn(blueprint.sizes.entities, 6))
        self.unsaved = torch.rand(()) + random.random()

    def score(self, facts):
        return self.finish(self.entities(facts.head) * self.entities(facts.tail), facts)

    def finish(self, product, facts):
        return product.sum(-1)


def faulty(finish, **attributes):
    return type("Faulty", (Dot,), {"finish": finish, **attributes})


class AnswerAmongRivals(kgzoo.Sampler):
    def sample(self, queries, frequency):
        ids = torch.cat([queries.answers, torch.randint(len(frequency), (len(queries), 9))], 1)
        return kgzoo.Candidates(ids, torch.zeros_like(queries.answers), torch.ones(10))


class Overflowing(kgzoo.Loss):
    def __call__(self, scores, candidates, slot):
        return scores.exp().sum(1).log() - candidates.of_answer(scores)


class Climbing(kgzoo.Optimizer):
    def step(self, rows, gradient):
        self.weight[rows] += gradient


class Forgetful(kgzoo.Optimizer):
    def step(self, rows, gradient):
        self.calls = getattr(self, "calls", None) or iter(range(1, 999))
        self.weight[rows] -= gradient / next(self.calls)


class Detached(kgzoo.DomainRegularizer):
    def penalty(self, ids):
        return self.entities(ids).detach().square().mean()


class Unmasked(kgzoo.Aggregator):
    def pool(self, vectors, present):
        return kgzoo.Vector(sum(block.sum(2) for block in vectors))

    def combine(self, entities, pooled):
        return [entity + pooled if pooled else entity for entity in entities]


class Gullible(kgzoo.Reader):
    def read(self, path):
        return [line.split() for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    ("target", "problem"),
    [
        (faulty(lambda _, x, facts: x), "shapes: .*does not broadcast"),
        (faulty(lambda _, x, facts: x.sum(5)), "shapes: IndexError at test_contracts.py, line"),
        (faulty(lambda _, x, facts: x.sum(-1).softmax(1)), "broadcasting: .*second axis"),
        (faulty(lambda _, x, facts: (x - x.mean(0)).sum(-1)), "independence: "),
        (faulty(Dot.finish, reads_qualifiers=True), "qualifiers: .*reads_qualifiers = False"),
        (faulty(lambda _, x, facts: x.square().sum(-1).sqrt()), "gradients: .*all weights 0"),
        (faulty(lambda self, x, facts: self.unsaved * x.sum(-1)), "saving: a reloaded run"),
        (AnswerAmongRivals, "candidates: .*and in no other"),
        (Overflowing, "losses: large scores"),
        (Climbing, "steps: .*against the gradient"),
        (Forgetful, "saving: a resumed training differs"),
        (Detached, "penalty: no gradient"),
        (Unmasked, "independence: .*`present` is false"),
        (Gullible, "reading: UnicodeDecodeError"),
    ],
)
def test_a_fault_is_named(target, problem):
    with pytest.raises(AssertionError, match=problem):
        assert_contract(target)


def test_a_class_trains_without_a_package_and_reloads_once_registered(tmp_path):
    verdict = check(Dot)
    assert not verdict.problems and verdict.throughput.keys() == {"facts trained", "queries ranked"}
    run = kgzoo.train(scorer=Dot, spread=0.3, epochs=1, drop_qualifiers="all", out=tmp_path / "run")
    assert (run.settings.values["scorer"], run.settings.values["spread"]) == ("dot", 0.3)
    kgzoo.registry.discovery._registered.clear()
    with pytest.raises(kgzoo.KgzooError, match=r"needs the scorer 'dot'.*kgzoo\.register"):
        kgzoo.load(run.path)
    kgzoo.register(Dot)
    assert same_weights(run, kgzoo.load(run.path))


def test_registering_cannot_shadow_an_installed_name():
    with pytest.raises(kgzoo.KgzooError, match="'hyper2' is installed"):
        kgzoo.register(Dot, "hyper2")
    with pytest.raises(kgzoo.KgzooError, match="not a subclass of Scorer"):
        kgzoo.train(scorer=dict)


def test_a_scorer_that_ignores_qualifiers_without_saying_so_is_pointed_out(caplog):
    kgzoo.train(epochs=0)
    assert "takes no notice" not in caplog.text
    kgzoo.train(scorer=faulty(Dot.finish, reads_qualifiers=True), epochs=0)
    assert "takes no notice of these facts' qualifiers" in caplog.text
