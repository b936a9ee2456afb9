"""`links`, `audit` and `duplicates`, on a graph whose flaws are known."""

import json
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo_cli.main import main
from kgzoo_quality import audit
from kgzoo_quality.arrays import best_of_groups
from kgzoo_quality.evidence import Evidence
from kgzoo_quality.graph import graph_of
from support import random_statements


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(audit, "_MOST_STUDIED", 5000)


def studio_facts():
    """A director keeps to one composer, one decade and a few actors."""
    rng, facts = random.Random(0), []

    def name():
        return " ".join("".join(rng.choices("abcdefghijklmnop", k=6)).title() for _ in range(2))

    for _ in range(40):
        director, composer, *actors = (name() for _ in range(7))
        start = rng.randrange(1930, 2010)
        for film in (name() for _ in range(8)):
            facts += [(film, "director", director), (film, "composer", composer)]
            facts += [(film, "starring", actor) for actor in rng.sample(actors, 2)]
            facts.append((film, "year", str(start + rng.randrange(6))))
    return facts


def run_on(data, **options):
    return kgzoo.untrained(data, scorer="hyper2", dim=2, **options)


def triples(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


def test_links_finds_what_was_removed_and_promises_about_as_much():
    facts = studio_facts()
    removed = set(random.Random(1).sample(facts, len(facts) // 10))
    run = run_on([fact for fact in facts if fact not in removed])
    table = run.links(top=80)
    found = sum(fact in removed for fact in triples(table))
    assert set(triples(table)).isdisjoint(set(facts) - removed)
    assert found > 50 and 0.5 < table.probability.sum() / found < 1.25
    assert table.probability.is_monotonic_decreasing and table.reason.str.len().min() > 0
    assert set(run.links("composer", top=5).relation) == {"composer"}


def test_links_offers_no_false_fact_and_reads_no_test_fact():
    facts = studio_facts()
    data = {"train": facts[2:], "test": facts[:2]}
    table = run_on(data).links(top=2)
    assert set(triples(table)) == set(facts[:2])
    denied = run_on({"train": facts[2:], "train_negatives": facts[:1]}).links(top=5)
    assert facts[0] not in triples(denied) and facts[1] in triples(denied)


def test_audit_finds_each_kind_of_error_with_its_reason_and_correction():
    facts = studio_facts()
    film, _, composer = facts.pop(1)
    other_film, _, director = facts.pop(499)
    dated, _, year = facts.pop(1002)
    wrong = [
        (composer, "composer", film),
        (other_film, "starring", director),
        (dated, "year", str(int(year) + 60)),
        (facts[800][0], "director", facts[3][2]),
    ]
    table = run_on(facts + wrong).audit(top=8)
    rows = dict(zip(triples(table), table.to_dict("records"), strict=True))
    assert rows.keys() >= set(wrong)
    swapped, misfiled, misdated, _ = (rows[fact] for fact in wrong)
    assert swapped["correction"] == "swap its head and tail"
    assert "head of composer in no other fact, but the tail of composer in 7" in swapped["reason"]
    assert misfiled["correction"] == "replace starring with director"
    assert "have a mean year of" in misdated["reason"]


def test_audit_doubts_a_qualifier():
    facts = [
        (h, r, t, "scored_in", f"hall of {t}") if r == "composer" else (h, r, t)
        for h, r, t in studio_facts()
    ]
    facts[1] = wrong = (*facts[1][:4], facts[1001][4])
    row = run_on(facts).audit(top=1).iloc[0]
    assert (row["head"], row.qualifiers) == (wrong[0], [wrong[3:]])
    assert row.correction == f"replace {wrong[4]} with {facts[6][4]}"


@pytest.mark.parametrize("has_names", [True, False])
def test_duplicates_by_names_and_by_structure_alone(has_names):
    facts, rng = studio_facts(), random.Random(2)
    people = [facts[index][2] for index in range(0, 160, 40)]
    twins = dict(
        zip(people, [x.upper() for x in people[:2]] + [x[:-1] for x in people[2:]], strict=True)
    )
    facts = [
        (h, r, twins[t] if t in twins and n % 10 < 5 else t) for n, (h, r, t) in enumerate(facts)
    ]
    labels = sorted({label for fact in facts for label in fact[::2]})
    ids = dict(zip(labels, (f"Q{x}" for x in rng.sample(range(10**6), len(labels))), strict=True))
    names = {ids[label]: label for label in labels} if has_names else None
    table = run_on([(ids[h], r, ids[t]) for h, r, t in facts], names=names).duplicates(
        top=4 if has_names else 12
    )
    found = set(map(frozenset, zip(table.label, table.other, strict=True)))
    assert len(found & {frozenset((ids[x], ids[y])) for x, y in twins.items()}) >= 3
    assert ("other_name" in table) == has_names


def test_an_edge_is_judged_as_if_it_were_not_in_the_graph():
    """Only the rates of whole slots, to which one edge adds little, still count it."""
    graph, _, _ = graph_of(run_on(studio_facts()).dataset, "audit")
    whole = Evidence(graph)
    for row in range(5):
        edge = graph.edges[row : row + 1]
        without = Evidence(graph.with_edges(np.delete(graph.edges, row, 0)))
        found, expected = (each.features(edge).iloc[0] for each in (whole, without))
        exact = found.index.str.contains("degree|same|opposite|typed|common|gap|deviation|nearest")
        pd.testing.assert_series_equal(found[exact], expected[exact], rtol=1e-4)
        pd.testing.assert_series_equal(found, expected, rtol=0.05, atol=0.02)


def test_rules_count_what_a_plain_loop_counts():
    facts = sorted({tuple(x) for x in random_statements(260, 0, 70, widths=(0,)) if x[0] != x[2]})
    dataset = run_on(facts).dataset
    graph, _, _ = graph_of(dataset, "audit")
    evidence, edges = Evidence(graph), set(map(tuple, graph.edges.tolist()))
    head, relation, tail = graph.edges.T
    owner, link = graph.links.of(head)
    kept = graph.links.slot[link] % 2 == 0
    hits, tries = evidence.typed.others(head, 2 * relation, tail, owner[kept], link[kept])
    heads = Counter((h, r) for h, r, _ in edges)
    for place, each, *counts in zip(owner[kept], link[kept], hits, tries, strict=True):
        body = graph.links.slot[each] // 2, graph.links.target[each]
        peers = [h for h, *rest in edges if tuple(rest) == body and h != head[place]]
        assert counts == [
            sum((h, relation[place], tail[place]) in edges for h in peers),
            sum((h, relation[place]) in heads for h in peers),
        ]


def test_the_best_of_each_group_are_those_of_pandas():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": rng.integers(9, size=200) << 40, "value": rng.normal(size=200)})
    expected = (
        table.sort_values(["group", "value"], ascending=[True, False]).groupby("group").head(3)
    )
    assert best_of_groups(table.group.to_numpy(), table.value.to_numpy(), 3).tolist() == list(
        expected.index
    )


@pytest.mark.parametrize("shape", ["star", "pairs", "complete"])
def test_a_graph_with_nothing_to_learn_gives_a_table_too(shape):
    facts = {
        "star": [(f"n{x}", "r", "hub") for x in range(250)],
        "pairs": [(f"{2 * x}", "r", f"{2 * x + 1}") for x in range(250)],
        "complete": [(f"n{x}", "r", f"n{y}") for x in range(16) for y in range(16)],
    }[shape]
    run = run_on(facts)
    for table in run.links(), run.audit(), run.duplicates():
        assert table.probability.between(0, 1).all() and "reason" in table


def test_the_commands(tmp_path, domains_run):
    run_on(studio_facts()[1:]).save(path := tmp_path / "run")

    def command(*words):
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    (row,) = json.loads(command("links", path, "--top", 1, "--json").stdout)
    assert (row["head"], row["relation"], row["tail"]) == studio_facts()[0]
    assert command("audit", path, "--top", 2).stdout.count("\n    Likely correction: ") == 2
    command("duplicates", path, "--top", 3, "--out", tmp_path / "pairs.csv")
    assert list(pd.read_csv(tmp_path / "pairs.csv")) == ["label", "other", "probability", "reason"]
    assert "is for one graph" in command("audit", domains_run.path).stderr
    with pytest.raises(kgzoo.KgzooError, match="needs between 200 and"):
        run_on(studio_facts()[:50]).audit()


def test_the_report_lists_them_as_text(tmp_path):
    facts = studio_facts()
    run = run_on(facts[1:], names={facts[0][0]: "<b>Film</b>"})
    run.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(f'<ol id="{name}"' in page for name in ("links", "audit", "duplicates"))
    assert f"&lt;b&gt;Film&lt;/b&gt; ({facts[0][0]}) · director" in page and "<b>Film" not in page
    run.report(tmp_path / "plain.html", flaws=False)
    assert "What may be" not in (tmp_path / "plain.html").read_text("utf-8")
