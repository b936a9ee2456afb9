"""RESCAL and its losses, against the formulas."""

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

import kgzoo
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.trainer import Trainer
from support import random_model, typed_graph


def direct(entities, relations, facts):
    head, relation, tail = torch.broadcast_tensors(facts.head, facts.relation, facts.tail)
    return torch.einsum("bci,bcij,bcj->bc", entities[head], relations[relation], entities[tail])


def trainer_for(data, **options):
    run = kgzoo.train(data, epochs=0, dim=4, valid_size=0, device="cpu", **options)
    run.model.scorer.double().train()
    return Trainer(run.model, run.dataset, run.settings, plan_schedule(run.settings.train, 1000))


def copies(scorer):
    return [
        table.weight.detach().clone().requires_grad_()
        for table in (scorer.entities, scorer.relations)
    ]


@pytest.mark.parametrize("slot", ["head", "tail", "relation"])
@pytest.mark.parametrize("shape", [(1, 9), (40, 2), (40, 9), (40, 1)])
@pytest.mark.parametrize("dim", [2, 7])
def test_scores_and_gradients_are_the_formulas(slot, shape, dim):
    torch.manual_seed(0)
    scorer = random_model(scorer="rescal", dim=dim).scorer
    skewed = (6 * torch.rand(40, 1) ** 3).long()
    ids = {
        "head": torch.randint(12, (40, 1)),
        "relation": skewed,
        "tail": torch.randint(12, (40, 1)),
    }
    facts = kgzoo.Facts(**ids | {slot: torch.randint(6, shape)})
    parameters = list(scorer.parameters())
    scores, expected = scorer.score(facts), direct(*parameters, facts)
    assert_close(scores, expected)
    assert_close(
        *(torch.autograd.grad(each.sin().sum(), parameters) for each in (scores, expected))
    )


def test_no_matrix_is_looked_up_for_a_negative_or_even_for_each_fact():
    scorer = random_model(scorer="rescal").scorer
    scorer.relations.lookups = []
    ends = torch.randint(12, (500, 100)), torch.randint(12, (500, 1))
    for head, tail in ends, ends[::-1]:
        scorer.score(kgzoo.Facts(head, torch.randint(6, (500, 1)), tail))
    assert [len(ids) <= 9 for ids, _ in scorer.relations.lookups] == [True, True]


def test_steps_of_the_paper_recipe_are_torchs_adam_on_the_hinge(domains, monkeypatch):
    trainer = trainer_for(domains, recipe="interdomain-paper", l2=0.3, weight_decay=0.01)
    sampler, drawn = trainer.step.sampler, []
    sample, sides = sampler.sample, trainer.model.domains.membership

    def spy(queries, frequency):
        candidates = sample(queries, frequency)
        drawn.append(queries.fill(candidates.ids))
        return candidates

    monkeypatch.setattr(sampler, "sample", spy)
    tables = entities, relations = copies(trainer.model.scorer)
    optimizer = torch.optim.Adam(tables, 0.005, weight_decay=0.01)
    mean_size = len(trainer.batch_sampler.facts) / trainer.batch_sampler.steps
    for batch in trainer.batch_sampler.epoch():
        drawn.clear()
        loss = trainer.step(batch)
        scores = torch.cat([direct(normalize(entities), relations, facts) for facts in drawn])
        assert scores.shape == (sum(len(part.queries) for part in batch.parts), 2)
        assert all((sides[facts.head] & sides[facts.tail]).all() for facts in drawn)
        hinge = (1 - scores[:, 0] + scores[:, 1]).relu().sum() / mean_size
        ends = torch.cat([ids.flatten() for facts in drawn for ids in (facts.head, facts.tail)])
        touched = entities[ends.unique()], relations[batch.triples[:, 1].unique()]
        optimizer.zero_grad()
        (hinge + 0.3 * sum(rows.square().mean() for rows in touched)).backward()
        optimizer.step()
        assert float(loss) == pytest.approx(hinge.item())
        assert_close(copies(trainer.model.scorer), tables, atol=1e-6, rtol=0)


def test_the_l2_penalty_is_the_same_for_touched_rows_alone():
    moves = []
    for l2 in 0, 5:
        trainer = trainer_for(
            typed_graph(),
            recipe="interdomain-paper",
            optimizer="rsgd",
            learning_rate=1,
            l2=l2,
            batch_size=9,
        )
        before = copies(trainer.model.scorer)[0].detach()
        torch.manual_seed(0)
        trainer.step(next(trainer.batch_sampler.epoch()))
        moves.append(trainer.model.scorer.entities.weight.detach() - before)
    touched = (moves[1] != 0).any(1, keepdim=True)
    assert 9 < touched.sum() <= 27
    assert_close(moves[0] - moves[1], 5 * 2 * before * touched / (4 * touched.sum()))


@pytest.mark.parametrize("two_domains", [False, True])
def test_an_epochs_squared_losses_add_up_to_the_dense_objective(domains, two_domains):
    data = domains if two_domains else typed_graph()
    trainer = trainer_for(data, scorer="rescal", loss="squared", mu=0.7, reciprocal=False)
    model = trainer.model
    tables = entities, relations = copies(model.scorer)
    errors = -(entities @ relations @ entities.T)
    head, relation, tail = model.train.triples.T
    errors[relation, head, tail] += 1
    if two_domains:
        errors = errors * (model.domains.membership[:, None] & model.domains.membership != 0)
    expected = errors.square().sum() / 2 + 0.7 / 2 * sum(each.square().sum() for each in tables)

    total, gradients = 0, [torch.zeros_like(each).flatten(1) for each in tables]
    for batch in trainer.batch_sampler.epoch():
        loss, parts = trainer.step.gradients(batch, None)
        total += loss * len(batch.triples)
        for index, gradient in enumerate(gradients):
            for ids, rows in parts[index]:
                gradient.index_add_(0, ids, rows, alpha=len(batch.triples))
    assert_close(total, expected)
    assert_close(gradients, [each.flatten(1) for each in torch.autograd.grad(expected, tables)])


@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "squared"}, {"recipe": "interdomain-paper"}, {"relation_weight": 1}],
    ids=str,
)
def test_rescal_learns(options):
    run = kgzoo.train(typed_graph(), scorer="rescal", dim=16, epochs=20, **options)
    assert (
        run.evaluate(split="valid", slots="tail").metrics.loc["tail", "hits@10"] > 0.5
    )  # chance: 0.03


def test_the_squared_loss_is_refused_for_other_scorers():
    with pytest.raises(kgzoo.KgzooError, match="use it with --scorer rescal"):
        kgzoo.train(scorer="hyper2", loss="squared")
