"""The path network: what a question may see, and its arithmetic against plain references."""

import random

import networkx as nx
import pytest
import torch
from torch.testing import assert_close

import kgzoo
from kgzoo.training.trainer import Trainer
from kgzoo_patterns import path_network, subgraphs
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.network import Cases, CrossFitted
from kgzoo_patterns.path_network import PathNetwork, Surroundings
from kgzoo_patterns.path_training import question_batches
from support import encoded, family_graph, random_statements

QUICK = {"dim": 8, "epochs": 1, "walks": 64, "path_steps": 5, "device": "cpu"}


def surroundings(facts, sizes, size=64):
    return Surroundings(Graph(facts, sizes.entities), sizes.relations, sizes.roles, size)


def symmetric_graph(seed):
    facts = random_statements(120, seed, entities=25)
    return encoded([*facts, *((x[2], x[1], x[0]) for x in facts[::2])])


@pytest.mark.parametrize("seed", range(3))
def test_a_training_fact_never_sees_itself_or_its_reverse(seed, monkeypatch):
    """Its scores are those on a graph that never had either, as long as no hub is cut short."""
    monkeypatch.setattr(subgraphs, "_MOST_LINKS", 10**4)
    monkeypatch.setattr(subgraphs, "_WALKS_PER_NODE", 10**6)
    torch.manual_seed(seed)
    facts, vocabulary = symmetric_graph(seed)
    sizes = vocabulary.sizes
    around, network = surroundings(facts, sizes), PathNetwork(sizes.relations, sizes.roles)
    for questions, answers in question_batches(around, 12, 1):
        own = around.graph.groups == questions.hidden
        head, relation, tail = facts.triples[own][0]
        is_same, is_reverse = (
            (facts.triples == torch.stack(x)).all(1)
            for x in ([head, relation, tail], [tail, relation, head])
        )
        assert own.equal(is_same | is_reverse) and answers.item() in around.graph.members[own]
        seen = around.sampler.around(questions)
        assert not own[around.graph.fact[seen.link]].any()

        without, plain = surroundings(facts[~own], sizes), questions._replace(hidden=None)
        expected = without.sampler.around(plain)
        assert seen.nodes.equal(expected.nodes)
        assert_close(seen.visits, expected.visits)
        assert_close(network(around, questions, seen), network(without, plain, expected))


def test_a_subgraph_has_every_link_between_its_nodes_also_those_of_hubs(monkeypatch):
    monkeypatch.setattr(subgraphs, "_MOST_LINKS", 6)
    rng = random.Random(0)
    ring = [(f"n{x}", "next", f"n{(x + 1) % 40}") for x in range(40)]
    facts, vocabulary = encoded(ring + [(f"n{x}", rng.choice("ab"), "hub") for x in range(40)])
    around = surroundings(facts, vocabulary.sizes, size=12)
    questions = subgraphs.questions_of(kgzoo.open_slot(facts, torch.tensor([7]), "tail", 0), 3)
    found = around.sampler.around(questions)
    nodes = found.nodes[0]
    expected = nx.Graph(facts.triples[:, ::2].tolist()).subgraph(nodes.tolist()).to_directed()
    assert vocabulary.entities["hub"] in nodes
    edges = zip(nodes[found.source].tolist(), nodes[found.target].tolist(), strict=True)
    assert sorted(edges) == sorted(expected.edges)
    paths = around.sampler.shortest_paths(questions, found)
    lengths = nx.shortest_path_length(expected, questions.entities.item())
    assert {node: len(path) for node, path in paths.items()} == lengths


def test_messages_and_their_gradients_equal_a_plain_sum():
    torch.manual_seed(0)
    facts, vocabulary = symmetric_graph(0)
    around = surroundings(facts, vocabulary.sizes, size=16)
    ((questions, _),) = question_batches(around, 1, 4)
    edges, kinds = path_network._edges(around, around.sampler.around(questions))
    given = [torch.randn(x, 3).double().requires_grad_() for x in (4 * 16, len(kinds))]
    messages = given[0][edges.source] * given[1][edges.kind] * edges.weight[:, None]
    expected = torch.zeros_like(given[0]).index_add(0, edges.target, messages)
    found, weights = path_network._Messages.apply(*given, edges), torch.randn_like(expected)
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(x, given, weights) for x in (found, expected)))


def test_it_follows_a_path_that_is_too_long_for_the_patterns():
    steps = ["first", "second", "third", "fourth"]
    chains = [(f"n{x}-{y}", steps[y], f"n{x}-{y + 1}") for x in range(250) for y in range(4)]
    ends = [(f"n{x}-0", "leads_to", f"n{x}-4") for x in range(250)]
    data = {"train": chains + ends[:220], "test": ends[220:]}
    run = kgzoo.train(data, **QUICK | {"path_steps": 80, "subgraph": 8, "valid_size": 0})
    assert run.evaluate(slots="tail").metrics.mrr["tail"] > 0.9
    (support,) = run.predict("n240-0", "leads_to", top=1, explain=True).support
    assert [fact[1] for fact in support[0]["facts"]] == steps


def test_with_enough_validation_facts_the_scorer_is_trained_once(monkeypatch):
    fits, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda *given: fits.append(1) or fit(*given))
    run = kgzoo.train(family_graph(people=900), valid_size=400, **QUICK)
    result = run.evaluate(slots="tail")
    assert len(fits) == 1 and result.protocol["reranker_fitted_on"] == "valid"
    assert result.by_relation.mrr["lives_in", "tail"] > 0.7


def test_a_missing_reverse_is_found_though_no_validation_fact_has_its_reverse_in_train():
    facts = [x[:3] for x in random_statements(4000, 0, 300, widths=(0,)) if x[0] < x[2]]
    reverses = [(tail, relation, head) for head, relation, tail in facts]
    run = kgzoo.train(
        {"train": facts + reverses[30:], "test": reverses[:30]},
        **QUICK | {"walks": 512},
        valid_size=400,
    )
    ranks = run.evaluate(slots="tail").ranks.query("leakage == 'given_away'")["rank"]
    assert len(ranks) > 10 and (1 / ranks).mean() > 0.8


def test_a_fitted_question_is_answered_as_if_its_answer_had_been_another():
    torch.manual_seed(0)
    count, size = 90, 5
    features, logs = torch.randn(count, size, 3), torch.zeros(count, size + 1)
    cases = Cases(features, logs, torch.zeros(count).long(), torch.randint(2**62, (count,)))
    answers = torch.randint(size, (count,))

    def corrections(answers):
        torch.manual_seed(0)
        (network := CrossFitted(1)).fit(cases, answers)
        return network(cases)

    changed = answers.index_copy(0, torch.tensor([0]), (answers[:1] + 1) % size)
    is_same = (corrections(answers) == corrections(changed)).all(1)
    assert is_same[0] and 0.2 < is_same.float().mean() < 0.5
