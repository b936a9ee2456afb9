"""What only a large graph sets off, with the limits lowered so that a small one does."""

from collections import Counter

import pytest
import safetensors.torch
import torch

import kgzoo
from kgzoo.data import mapping
from kgzoo.distributed.group import ProcessGroup
from kgzoo.registry.core_options import TrainOptions
from kgzoo.runs import tensor_file
from kgzoo.training import batches
from kgzoo.training.schedule import plan_schedule
from kgzoo_patterns import budget
from support import family_graph, frame, random_statements, same_weights

JOB = {"scorer": "hyper2", "dim": 8, "epochs": 2, "device": "cpu"}


@pytest.mark.parametrize("processes", [1, 3])
def test_an_epoch_in_parts_has_every_fact_once(monkeypatch, processes):
    monkeypatch.setattr(batches, "_FACTS_AT_ONCE", 300)
    monkeypatch.setattr(batches, "_BLOCK", 7)
    run = kgzoo.untrained(
        frame(*random_statements(701, entities=60, widths=(0,))), scorer="hyper2", device="cpu"
    )
    taught = []
    for rank in range(processes):
        run.model.group = ProcessGroup(rank, processes)
        sampler = kgzoo.BatchSampler(run.model, run.settings.train, 64)
        steps = list(sampler.epoch())
        assert len(steps) == sampler.steps and "facts" not in vars(sampler)
        taught += [tuple(triple) for batch in steps for triple in batch.triples.tolist()]
    assert Counter(taught) == Counter(map(tuple, sampler.facts.triples.tolist()))


def test_training_in_parts_ranks_as_well(monkeypatch):
    def mrr():
        run = kgzoo.train(
            family_graph(), scorer="roles", reranker="none", dim=32, epochs=8, device="cpu"
        )
        return run.history.epochs[-1]["valid_mrr"]

    whole = mrr()
    monkeypatch.setattr(batches, "_FACTS_AT_ONCE", 1000)
    monkeypatch.setattr(batches, "_BLOCK", 4)
    assert mrr() == pytest.approx(whole, abs=0.06)


def test_mapped_facts_and_weights_change_no_result(tmp_path, monkeypatch):
    usual = kgzoo.train(**JOB)
    monkeypatch.setattr(mapping, "_FEWEST_FACTS", 0)
    monkeypatch.setattr(tensor_file, "_LARGE_BYTES", 0)
    kgzoo.train(out=tmp_path / "run", **JOB | {"epochs": 1})
    kgzoo.train(out=tmp_path / "run", resume=True, epochs=2, device="cpu")
    (loaded := kgzoo.load(tmp_path / "run", device="cpu")).save(tmp_path / "run", overwrite=True)
    assert same_weights(loaded, usual)
    assert loaded.evaluate().ranks.equals(usual.evaluate().ranks)


def test_safetensors_reads_what_is_written_in_a_stream(tmp_path):
    numbers = torch.arange(24.0).view(4, 6)
    types = torch.bool, torch.uint8, torch.bfloat16, torch.int32, torch.float64
    tensors = {str(dtype): numbers[:3, :3].to(dtype) for dtype in types}
    tensors |= {"tied": numbers, "turned": numbers.T, "one": numbers[1, 1], "none": numbers[:0]}
    with (tmp_path / "file").open("wb") as file:
        tensor_file.TensorFile(tensors)(file)
    torch.testing.assert_close(safetensors.torch.load_file(tmp_path / "file"), tensors)


def test_the_default_spends_less_on_each_fact_of_a_huge_graph(monkeypatch):
    sizes = 300_000, 3_000_000, 20_000_000, 500_000_000
    assert [plan_schedule(TrainOptions(), size).epochs for size in sizes] == [10, 10, 4, 3]
    monkeypatch.setattr(budget, "_MOST_MENTIONS", 100)
    job = {"dim": 8, "epochs": 1, "device": "cpu"}
    assert kgzoo.train(family_graph(), **job).settings.values["reranker"] == "none"
    assert kgzoo.train(family_graph(), path_steps=2, **job).model.reranking


def test_a_huge_graph_gets_cheaper_steps_unless_the_user_chose(monkeypatch):
    monkeypatch.setattr("kgzoo.runs.budget.MANY_FACTS", 100)

    def step(**options):
        values = kgzoo.train(**JOB | {"epochs": 1} | options).settings.values
        return values["batch_size"], values.get("group_size")

    assert step() == (4096, 128)
    assert step(batch_size=200) == step(batch_size=200, recipe="hyper2") == (200, None)
    assert step(recipe="hyper2-paper") == (128, None)
