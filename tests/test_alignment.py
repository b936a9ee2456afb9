"""Matching two graphs that share some entities or some names."""

import json
import random

import pandas as pd
import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo_cli.main import main
from support import as_text, frame

PAIRED, UNPAIRED = 500, 150
# The second graph has its own relations, and stores one of them backwards.
OTHER_RELATIONS = {"knows": "kennt", "likes": "mag", "teaches": "lernt_von"}


def two_graphs(seed=0):
    """Each has four fifths of one graph's facts, and entities that the other lacks."""
    rng = random.Random(seed)
    ids = range(PAIRED + 2 * UNPAIRED)
    facts = {
        (rng.choice(ids), rng.choice(list(OTHER_RELATIONS)), rng.choice(ids)) for _ in range(4500)
    }
    labels = [[f"{start}{x}" for x in rng.sample(range(10**6), len(ids))] for start in "QZ"]
    graphs = []
    for own, absent in zip(labels, (ids[PAIRED::2], ids[PAIRED + 1 :: 2]), strict=True):
        kept = [
            x
            for x in sorted(facts)
            if rng.random() < 0.8 and x[0] not in absent and x[2] not in absent
        ]
        graphs.append([(own[h], r, own[t]) for h, r, t in rng.sample(kept, len(kept))])
    second = [
        (t, OTHER_RELATIONS[r], h) if r == "teaches" else (h, OTHER_RELATIONS[r], t)
        for h, r, t in graphs[1]
    ]
    return {"domain1": graphs[0], "domain2": second}, list(zip(*labels, strict=True))[:PAIRED]


@pytest.fixture(scope="module")
def aligned(tmp_path_factory):
    data, pairs = two_graphs()
    run = kgzoo.untrained(data | {"alignment": pairs[:200]})
    run.save(tmp_path_factory.mktemp("runs") / "aligned")
    return run, pairs


def test_structure_finds_the_other_pairs_and_no_counterpart_for_the_rest(aligned):
    run, pairs = aligned
    table = run.matches(top=10_000)
    is_right = [pair in pairs for pair in zip(table.domain1, table.domain2, strict=True)]
    assert sum(is_right) > 0.9 * 300 and table.domain2.is_unique
    # From so few pairs, the probabilities are cautious.
    assert 0.85 < table.probability.sum() / sum(is_right) < 1.05
    assert table.probability[~table.domain1.isin(dict(pairs))].mean() < 0.15
    assert table.reason[0].startswith("Both are linked to Q")


def test_relations_are_mapped_also_backwards(aligned):
    table = aligned[0].matches(relations=True).set_index("relation1")
    assert table.relation2.to_dict() == OTHER_RELATIONS
    assert list(table.index[table.reversed]) == ["teaches"]
    with pytest.raises(kgzoo.KgzooError, match="share none"):
        aligned[0].links(by_score=True)


def in_first_graph(fact, pairs):
    head, relation, tail = fact
    first, own = {y: x for x, y in pairs}, {y: x for x, y in OTHER_RELATIONS.items()}
    head, tail = (tail, head) if relation == "lernt_von" else (head, tail)
    return first.get(head, head), own.get(relation, relation), first.get(tail, tail)


def test_links_carry_over_the_facts_that_only_one_graph_has(aligned):
    (run, pairs), data = aligned, two_graphs()[0]
    first, second = ({in_first_graph(x, pairs) for x in facts} for facts in data.values())
    table = run.links(top=200)
    links = table[["head", "relation", "tail"]].to_numpy()
    assert all({head[0], tail[0]} == {"Q", "Z"} for head, _, tail in links)
    assert len({in_first_graph(x, pairs) for x in links} & (first ^ second)) > 190
    assert "in one graph only" in table.reason[0] and table.probability.is_monotonic_decreasing
    assert set(run.links("mag").relation) == {"mag"}


def test_the_users_relation_pairs_replace_the_inferred_ones(aligned, tmp_path):
    run, path = aligned[0], tmp_path / "relations.csv"
    kgzoo.write_table(run.matches(relations=True), path)
    everything = run.links(top=10_000)
    assert run.links(top=10_000, relation_pairs=path).equals(everything)
    # Unpaired, every fact of the other two relations is news to the other graph.
    fewer = run.links(top=10_000, relation_pairs=[("teaches", "lernt_von", "yes")])
    before, after = (x.relation[x.probability > 0.5].value_counts() for x in (everything, fewer))
    assert after["mag"] > 1.5 * before["mag"] and after["lernt_von"] == before["lernt_von"]
    with pytest.raises(kgzoo.KgzooError, match="magg"):
        run.links(relation_pairs=[("likes", "magg")])


def test_links_are_predicted_through_shared_entities():
    """All who live in one town know each other. Only the towns are in both graphs."""
    rng, data = random.Random(0), {}
    home = {f"{side}{rng.random()}": f"{rng.randrange(60)} town" for side in "QZ" * 200}
    for name, side in ("domain1", "Q"), ("domain2", "Z"):
        own = [x for x in home if x[0] == side]
        data[name] = [(x, "lives_in", home[x]) for x in own]
        data[name] += [(x, "knows", y) for x in own for y in own if x != y and home[x] == home[y]]
    table = kgzoo.untrained(data).links(top=100)
    rows = zip(table["head"], table["tail"], strict=True)
    assert sum(x[0] != y[0] and home[x] == home[y] for x, y in rows) > 95
    assert table.probability.mean() > 0.8


def test_likely_matches_are_written_as_same_as(tmp_path):
    table = pd.DataFrame(
        [("urn:a", "urn:b", 0.9, ""), ("urn:c", "urn:d", 0.4, "")],
        columns=["domain1", "domain2", "probability", "reason"],
    )
    kgzoo.write_table(table, path := tmp_path / "same.nt")
    assert path.read_text() == "<urn:a> <http://www.w3.org/2002/07/owl#sameAs> <urn:b> .\n"
    links = table.rename(columns={"domain1": "head", "domain2": "relation"}).assign(tail='a "b"')
    kgzoo.write_table(links, path, overwrite=True)
    assert path.read_text() == '<urn:a> <urn:b> "a \\"b\\"" .\n'
    with pytest.raises(kgzoo.KgzooError, match="'Ada' is not an IRI"):
        kgzoo.write_table(table.assign(domain1="Ada"), path, overwrite=True)
    with pytest.raises(kgzoo.KgzooError, match="is for the links"):
        kgzoo.write_table(links.assign(correction="remove it"), path, overwrite=True)


def test_held_out_pairs_are_ranked_and_known_ones_do_not_pass_as_such(aligned, tmp_path):
    run, pairs = aligned
    (path := tmp_path / "pairs.csv").write_text(as_text([("ours", "theirs"), *pairs[200:]], ","))
    printed = CliRunner().invoke(main, ["evaluate", str(run.path), "--pairs", str(path), "--json"])
    result = json.loads(printed.stdout)
    assert result["metrics"]["matches"]["hits@1"] > 0.9 and result["protocol"]["held_out"]
    assert result["metrics"]["matches"]["queries"] == 300
    assert "trained on 50 of these 350" in run.evaluate(pairs=pairs[150:]).caveat
    firsts, seconds = zip(*pairs[200:], strict=True)
    wrong = list(zip(firsts, seconds[1:] + seconds[:1], strict=True))
    assert run.evaluate(pairs=wrong).metrics["hits@1"]["matches"] < 0.02


def test_names_alone_start_the_matching_and_structure_finds_the_renamed():
    (data, pairs), rng = two_graphs(), random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in range(2 * PAIRED)]
    names = {first: words[n] for n, (first, _) in enumerate(pairs)}
    names |= {
        second: words[n if n < 250 else n + PAIRED].upper() for n, (_, second) in enumerate(pairs)
    }
    run = kgzoo.untrained(data, names=names)
    assert run.evaluate(pairs=pairs[250:]).metrics["hits@1"]["matches"] > 0.85
    assert set(pairs[:250]) <= set(
        map(tuple, run.matches(top=600)[["domain1", "domain2"]].to_numpy())
    )


def test_an_aligned_entity_keeps_its_name_in_each_graph():
    data, pairs = two_graphs()
    names = dict(zip(pairs[0], ["Cologne", "Köln"], strict=True))
    words = kgzoo.load_data(data | {"alignment": pairs[:5]}, names=names).vocabulary
    assert words.entities.metadata.names == names


def test_without_pairs_or_names_there_is_nothing_to_rank_by():
    data, pairs = two_graphs()
    with pytest.raises(kgzoo.KgzooError, match="--alignment or --names"):
        kgzoo.untrained(data).evaluate(pairs=pairs)


def test_sparse_graphs_that_share_only_the_known_pairs_get_few_confident_matches(tmp_path):
    """Two leaves of one shared entity look just as a true pair does."""
    rng = random.Random(0)
    facts = [
        (f"e{x}", f"r{rng.randrange(3)}", f"e{rng.randrange(3000)}")
        for x in range(3000)
        for _ in "ab"
    ]
    kgzoo.split_domains(frame(*facts), tmp_path / "two", size=1700, overlap=0.3)
    table = kgzoo.untrained(tmp_path / "two").matches(top=10_000)
    assert len(table) > 50 and (table.probability > 0.5).sum() < 5
