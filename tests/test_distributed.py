"""Two real processes, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import kgzoo
from processes import LOOPBACK, free_port, torchrun
from support import annotated_graph, random_statements, same_weights, weights, write_splits

pytestmark = pytest.mark.xdist_group("distributed")

# With every rival, in one batch and without dropout, a step has nothing random in it.
CERTAIN = {"sampler": "all", "batch_size": 10_000, "epochs": 3, "qualifier_weight": 0.0, "dim": 6}
EXACT = {
    "ball": CERTAIN | {"scorer": "hyper2", "optimizer": "rsgd", "learn_curvature": True},
    "penalised": CERTAIN
    | {"scorer": "roles", "reranker": "none", "dropout": 0.0, "optimizer": "adam", "l2": 0.1},
}
RANKINGS = {
    "fact": {},
    "triple": {"filter": "triple"},
    "none": {"filter": "none", "memory_mb": 1},
}
DEVICES = [
    "cpu",
    pytest.param(
        "cuda",
        marks=[
            pytest.mark.gpu,
            pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs"),
        ],
    ),
]


def ranks(run, **options):
    return run.evaluate(**options).ranks["rank"].tolist()


def mrr(run):
    return run.evaluate(slots="head,tail").metrics.mrr["head_tail"]


@pytest.fixture(scope="module", params=DEVICES)
def group(request, tmp_path_factory, demo_run, reranked_run, domains, domains_run):
    """The folder of the runs that two processes made, and what each process found."""
    folder = tmp_path_factory.mktemp("group")
    facts = list(map(list, dict.fromkeys(map(tuple, random_statements(400, entities=40)))))
    graph = str(write_splits(folder / "graph", train=facts[:200], valid=facts[200:]))
    more = str(write_splits(folder / "more", train=[["n1", "p0", "new"], ["new", "p1", "n2"]]))
    kgzoo.split_data(annotated_graph(), folder / "annotated graph")
    train = {
        "annotated": {"data": str(folder / "annotated graph"), "scorer": "complex", "epochs": 2},
        "demo": {"data": None, "scorer": "hyper2"},
        "reranked": {"dim": 16, "epochs": 2},
        "domains": {"data": str(domains), "scorer": "rescal", "regularizer": "mmd", "epochs": 2},
        "cuts": {"data": str(domains), "epochs": 2},
        "tiny batches": {"data": graph, "recipe": "hyper2-paper", "batch_size": 1, "epochs": 1},
    }
    for name, options in EXACT.items():
        first = kgzoo.train(graph, **options | {"epochs": 1}, out=folder / f"{name} begun").path
        train[name] = {"data": graph, "start_from": str(first), **options}
    shutil.copytree(folder / "penalised begun", folder / "taken up")
    train["taken up"] = {"data": None, "resume": True, "epochs": 3}
    train["grown"] = {"data": more, "continue_from": str(folder / "penalised"), "epochs": 0}

    tied = kgzoo.load(demo_run.path)
    for table in "entities", "head_bias", "tail_bias":
        rows = getattr(tied.model.scorer, table).weight.data
        rows.copy_(rows[torch.arange(len(rows)) % 7])
    tied.save(folder / "tied")
    evaluate = {name: (str(demo_run.path), options) for name, options in RANKINGS.items()}
    evaluate["ties"] = str(folder / "tied"), {}
    evaluate["with a reranker"] = str(reranked_run.path), {"memory_mb": 1}
    evaluate["on two domains"] = str(domains_run.path), {}

    (folder / "jobs.json").write_text(json.dumps({"train": train, "evaluate": evaluate}))
    torchrun(Path(__file__).with_name("distributed_jobs.py"), folder, request.param)
    found = [json.loads((folder / f"found-{rank}.json").read_text()) for rank in range(2)]
    return folder, found, train, evaluate


def test_ranks_equal_those_of_one_process(group):
    _, found, _, evaluate = group
    for name, (path, options) in evaluate.items():
        assert found[0][name] == found[1][name] == ranks(kgzoo.load(path), **options), name
    assert any(rank % 1 for rank in found[0]["ties"])


def test_their_runs_open_in_one_process(group):
    folder, found, train, _ = group
    for name in train:
        assert ranks(kgzoo.load(folder / name), split="valid") == found[0][name]["ranks"], name
        assert found[0][name]["replicated"] == found[1][name]["replicated"], name
    assert same_weights(*(kgzoo.load(folder / name) for name in ("demo", "saved again")))
    assert kgzoo.load(folder / "reranked").model.reranking


@pytest.mark.parametrize("name", EXACT)
def test_their_steps_are_those_of_one_process(group, name):
    folder, _, train, _ = group
    alone, together = kgzoo.train(**train[name]), kgzoo.load(folder / name)
    assert_close(weights(together), weights(alone), atol=2e-4, rtol=1e-2)
    assert not same_weights(alone, kgzoo.load(train[name]["start_from"]))


def test_they_train_as_well(group, demo_run):
    assert mrr(kgzoo.load(group[0] / "demo")) == pytest.approx(mrr(demo_run), abs=0.04)


def test_each_holds_half_of_the_entities_and_of_their_state(group, demo_run):
    folder, found, *_ = group
    entities = demo_run.model.sizes.entities
    assert [each["demo"]["entity rows"] for each in found] == [(entities + 1) // 2, entities // 2]
    whole = (demo_run.path / "checkpoint.safetensors").stat().st_size
    parts = [each.stat().st_size / whole for each in (folder / "demo").glob("checkpoint*")]
    assert parts == pytest.approx([0.5, 0.5], abs=0.1)


def test_another_number_of_processes_resumes_and_continues(group, tmp_path):
    folder, _, train, _ = group

    def resumed(name, epochs):
        shutil.copytree(folder / name, out := tmp_path / name)
        return weights(kgzoo.train(out=out, resume=True, epochs=epochs))

    close = {"atol": 2e-4, "rtol": 1e-2}
    assert_close(weights(kgzoo.load(folder / "taken up")), resumed("penalised begun", 3), **close)
    unbroken = kgzoo.train(**train["penalised"] | {"epochs": 5})
    assert_close(resumed("penalised", 5), weights(unbroken), **close)
    assert not list((tmp_path / "penalised").glob("*part*"))
    old, grown = (kgzoo.load(folder / name).vectors() for name in ("penalised", "grown"))
    assert grown.drop("new").equals(old)


def test_a_missing_part_is_damage(group, tmp_path):
    shutil.copytree(group[0] / "demo", tmp_path / "run")
    (tmp_path / "run" / "weights.part1.safetensors").unlink()
    with pytest.raises(kgzoo.KgzooError, match="is damaged"):
        kgzoo.load(tmp_path / "run")


def test_every_process_gets_the_error(group):
    for found in group[1]:
        errors = found["errors"]
        assert "kgzoo.load opens it whole" in errors["asking"]
        assert "already holds a run" in errors["taken"]
        assert "different facts or settings" in errors["unlike"]
        assert "run it in one process" in errors["greedy"]


def test_a_killed_worker_loses_nothing_past_the_checkpoint(group):
    out, unbroken = group[0] / "killed", kgzoo.load(group[0] / "demo")
    if torch.cuda.is_available():
        pytest.skip("only a CPU repeats a training exactly")
    command = "-m", "kgzoo_cli", "train", "--scorer", "hyper2", "--out", out
    group = LOOPBACK | {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    first, second = (
        subprocess.Popen(
            [sys.executable, *command],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    )
    with first, second:
        try:
            reports = (line for line in first.stderr if line.startswith("Epoch "))
            assert len([next(reports) for _ in range(4)]) == 4
            second.send_signal(signal.SIGKILL)
            assert first.wait(60) != 0
            assert "--resume" in first.stderr.read()
        finally:
            first.kill(), second.kill()
    assert 0 < len(kgzoo.load(out).history.epochs) < len(unbroken.history.epochs)
    shown = torchrun(*command, "--resume")
    assert same_weights(kgzoo.load(out), unbroken)
    assert shown.count("head_tail") == 1
