"""Checkpoints: interruptions, full disks, rivals and divergence."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import kgzoo
from kgzoo.runs import checkpoints
from kgzoo.training import batches
from kgzoo.training.step import TrainingStep
from kgzoo.training.trainer import Trainer
from support import contents, random_statements, same_weights, write_splits
from synthetic import random_graph

JOB = {
    "scorer": "hyper2",
    "epochs": 6,
    "validate_every": 2,
    "dim": 8,
    "batch_size": 256,
    "device": "cpu",
}


@pytest.fixture
def graph(tmp_path):
    return write_splits(tmp_path, graph=random_statements(600, entities=60)) / "graph.txt"


@pytest.fixture
def at_epoch(monkeypatch):
    """Does something once, just before an epoch. Every epoch gets a checkpoint."""
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0)
    actions, epoch = {}, Trainer._epoch

    def with_action(trainer, number, advance):
        actions.pop(number, lambda _: None)(trainer)
        return epoch(trainer, number, advance)

    monkeypatch.setattr(Trainer, "_epoch", with_action)
    return actions.__setitem__


def press_ctrl_c(_):
    raise KeyboardInterrupt


def interrupted(at_epoch, epoch, data, **options):
    at_epoch(epoch, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        kgzoo.train(data, **options)


def figures(run):
    return [each | {"seconds": 0} for each in run.history.epochs], run.history.kept_epoch


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"recipe": "hyper2-paper", "negatives": 5},
        {"optimizer": "radam", "patience": 1, "validate_every": 1, "learning_rate": 1.0},
        {"two": True},
        {"two": True, "recipe": "interdomain-paper", "regularizer": "wd"},
        {"two": True, "scorer": "rescal", "regularizer": "mmd"},
    ],
    ids=str,
)
def test_a_resumed_run_equals_an_unbroken_one(graph, domains, tmp_path, at_epoch, options):
    job = JOB | options
    data = domains if job.pop("two", False) else graph
    whole = kgzoo.train(data, **job)
    for epoch in 1, len(whole.history.epochs) // 2 + 1, len(whole.history.epochs):
        interrupted(at_epoch, epoch, data, out=tmp_path / "run", resume=True, **job)
        assert len(kgzoo.load(tmp_path / "run").history.epochs) == epoch - 1
    kgzoo.train(out=tmp_path / "run", resume=True, device="cpu")
    resumed = kgzoo.load(tmp_path / "run")
    assert same_weights(resumed, whole) and figures(resumed) == figures(whole)
    assert not (tmp_path / "run" / "unfinished").exists()


@pytest.mark.parametrize(
    "options", [{}, {"parts": 3}, {"two": True, "scorer": "profile", "reranker": "none"}], ids=str
)
def test_a_run_resumed_within_an_epoch_equals_an_unbroken_one(
    graph, domains, tmp_path, monkeypatch, caplog, options
):
    job = JOB | {"epochs": 3, "batch_size": 128, "checkpoint_every": 0} | options
    data = domains if job.pop("two", False) else graph
    if parts := job.pop("parts", None):
        monkeypatch.setattr(batches, "_FACTS_AT_ONCE", 1200 // parts)
        monkeypatch.setattr(batches, "_BLOCK", 8)
    whole, step, calls = kgzoo.train(data, **job), TrainingStep.__call__, count(1)

    def now_and_then_interrupted(*arguments):
        return step(*arguments) if next(calls) % 4 else press_ctrl_c(None)

    monkeypatch.setattr(TrainingStep, "__call__", now_and_then_interrupted)
    caplog.set_level("INFO", "kgzoo")
    for _ in range(12):
        with suppress(KeyboardInterrupt):
            resumed = kgzoo.train(data, out=tmp_path / "run", resume=True, **job)
    assert "Resuming after epoch 0 and 3 steps." in caplog.messages
    assert same_weights(resumed, whole) and figures(resumed) == figures(whole)


def test_weights_that_diverge_within_an_epoch_reach_no_checkpoint(graph, tmp_path, at_epoch):
    at_epoch(2, lambda trainer: trainer.model.scorer.entities.weight.data.fill_(torch.nan))
    with pytest.raises(kgzoo.Diverged):
        kgzoo.train(graph, out=tmp_path / "run", **JOB)
    resumed = kgzoo.train(out=tmp_path / "run", resume=True, device="cpu")
    assert same_weights(resumed, kgzoo.train(graph, **JOB))


def test_a_resumed_training_compiles_for_the_same_shapes(graph, tmp_path, at_epoch, monkeypatch):
    shapes = []

    def spare_the_compiler(traced, **_):
        inputs = traced.graph.find_nodes(op="placeholder")
        shapes.append([node.meta["val"].shape for node in inputs])
        return traced

    monkeypatch.setattr(torch, "compile", spare_the_compiler)
    job = JOB | {"recipe": "hyper2-paper", "negatives": 5, "compile": "always", "batch_size": 128}
    whole = kgzoo.train(graph, **job)
    interrupted(at_epoch, 5, graph, out=tmp_path / "run", **job)
    assert same_weights(kgzoo.train(out=tmp_path / "run", resume=True, device="cpu"), whole)
    assert shapes == [shapes[0]] * 3


def test_a_killed_process_loses_nothing_and_blocks_nobody(graph, tmp_path):
    out, job = tmp_path / "run", JOB | {"epochs": 30, "patience": 0}
    flags = [word for key, x in job.items() for word in (f"--{key.replace('_', '-')}", str(x))]
    command = [Path(sys.executable).with_name("kgzoo"), "train", "--data", graph, "--out", out]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("Epoch 10/") for line in process.stderr)
            process.send_signal(signal.SIGSTOP)
            with pytest.raises(kgzoo.FolderInUse, match="another process is writing"):
                kgzoo.train(graph, out=out, resume=True, **job)
        finally:
            process.kill()
    assert (out / "unfinished").exists()
    resumed = kgzoo.train(graph, out=out, resume=True, **job)
    assert same_weights(resumed, kgzoo.train(graph, **job))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph.txt", "run"]


@pytest.mark.parametrize("epoch", [3, 6])
def test_a_full_disk_leaves_the_last_checkpoint(graph, tmp_path, at_epoch, monkeypatch, epoch):
    out, before, fsync = tmp_path / "run", {}, os.fsync

    def no_space(descriptor):
        os.ftruncate(descriptor, 100)
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_disk(_):
        before.update(contents(out))
        monkeypatch.setattr(os, "fsync", no_space)

    at_epoch(epoch, fill_disk)
    with pytest.raises(kgzoo.KgzooError, match=r"No space left.*checkpoint is intact"):
        kgzoo.train(graph, out=out, **JOB)
    assert contents(out) == before
    monkeypatch.setattr(os, "fsync", fsync)
    assert same_weights(kgzoo.train(graph, out=out, resume=True, **JOB), kgzoo.train(graph, **JOB))


def test_a_kill_between_the_last_two_renames_is_mended(graph, tmp_path, at_epoch):
    interrupted(at_epoch, 4, graph, out=tmp_path / "run", **JOB)
    (tmp_path / "run").rename(tmp_path / ".run.kgzoo-old")
    resumed = kgzoo.train(out=tmp_path / "run", resume=True, device="cpu")
    assert same_weights(resumed, kgzoo.train(graph, **JOB))


@pytest.mark.parametrize("is_unfinished", [False, True])
def test_a_run_that_a_kill_left_between_two_renames_opens(graph, tmp_path, is_unfinished):
    out = tmp_path / "run" / "unfinished" if is_unfinished else tmp_path / "run"
    for seed, ending in enumerate(["old", "new"]):
        run = kgzoo.train(graph, out=out.with_name(f".{out.name}.kgzoo-{ending}"), seed=seed, **JOB)
    assert same_weights(kgzoo.load(tmp_path / "run"), run)
    assert [path.name for path in out.parent.iterdir() if path.is_dir()] == [out.name]


@pytest.mark.parametrize("old_has_ended", [True, False])
def test_an_overwrite_without_a_checkpoint_never_resumes_the_old_run(
    graph, tmp_path, at_epoch, monkeypatch, old_has_ended
):
    out, new = tmp_path / "run", JOB | {"overwrite": True, "seed": 1}
    if old_has_ended:
        kgzoo.train(graph, out=out, **JOB)
    else:
        interrupted(at_epoch, 3, graph, out=out, **JOB)
    old, before = kgzoo.load(out), sorted(out.iterdir())
    with pytest.raises(kgzoo.KgzooError, match="No such file"):
        kgzoo.train(tmp_path / "typo.tsv", out=out, **new)
    assert sorted(out.iterdir()) == before

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "fit", lambda *_: press_ctrl_c(None))
        kgzoo.train(graph, out=out, **new)
    with pytest.raises(kgzoo.KgzooError, match="stopped before its first checkpoint"):
        kgzoo.train(out=out, resume=True)
    assert same_weights(kgzoo.load(out), old)
    kgzoo.train(graph, out=out, resume=True, **new)
    assert same_weights(kgzoo.load(out), kgzoo.train(graph, **new))
    assert not (out / "restarted").exists()


def test_the_advice_for_a_reranker_that_does_not_fit_keeps_the_training(tmp_path, monkeypatch):
    job = {"epochs": 2, "dim": 8, "device": "cpu"}
    module = sys.modules[kgzoo.train.__module__]
    monkeypatch.setattr(module, "with_fitted_reranker", lambda *_: torch.empty(2**50))
    with pytest.raises(kgzoo.KgzooError, match=r"out of memory.*--resume.*--reranker none"):
        kgzoo.train(out=tmp_path / "run", **job)
    alone = kgzoo.train(reranker="none", **job)
    monkeypatch.setattr(Trainer, "_epoch", None)
    resumed = kgzoo.train(out=tmp_path / "run", resume=True, reranker="none", device="cpu")
    assert same_weights(resumed, alone) and resumed.settings == alone.settings


def test_other_data_or_settings_are_refused_and_change_nothing(graph, tmp_path, at_epoch):
    interrupted(at_epoch, 3, graph, out=(out := tmp_path / "run"), **JOB)
    before = contents(out)
    changed = write_splits(tmp_path, changed=random_statements(601, entities=60)) / "changed.txt"
    for data, options, message in [
        (changed, {"resume": True}, "changed.txt has changed since"),
        (graph, {"resume": True, "learning_rate": 0.3}, "--learning-rate 0.35, not 0.3"),
        (graph, {"resume": True, "epochs": 1}, "trained for 2 epochs"),
        (graph, {}, "pass --resume, or --overwrite"),
    ]:
        with pytest.raises(kgzoo.KgzooError, match=message):
            kgzoo.train(data, out=out, **options)
    assert contents(out) == before
    with pytest.raises(kgzoo.KgzooError, match="no training to resume"):
        kgzoo.train(out=tmp_path / "typo", resume=True)

    (config := tmp_path / "same.toml").write_text("learning-rate = 0.35\nscorer = 'hyper2'")
    moved = graph.rename(tmp_path / "moved.tsv")
    assert len(kgzoo.train(moved, out=out, resume=True, config=config).history.epochs) == 6


def test_a_finished_run_resumes_only_for_more_epochs(graph, tmp_path):
    kgzoo.train(graph, out=(out := tmp_path / "run"), **JOB | {"epochs": 4})
    before = contents(out)
    kgzoo.train(graph, out=out, resume=True)
    assert contents(out) == before
    assert same_weights(kgzoo.train(graph, out=out, resume=True, **JOB), kgzoo.train(graph, **JOB))


def test_an_overwritten_run_lasts_until_the_new_one_ends(graph, tmp_path, at_epoch):
    first = kgzoo.train(graph, out=(out := tmp_path / "run"), **JOB)
    interrupted(at_epoch, 3, graph, out=out, overwrite=True, seed=1, **JOB)
    assert same_weights(kgzoo.load(out), first)
    kgzoo.train(out=out, resume=True, device="cpu")
    assert same_weights(kgzoo.load(out), kgzoo.train(graph, seed=1, **JOB))


def test_a_damaged_checkpoint_is_named(graph, tmp_path, at_epoch):
    interrupted(at_epoch, 3, graph, out=tmp_path / "run", **JOB)
    path = tmp_path / "run" / "unfinished" / "checkpoint.safetensors"
    path.write_bytes(path.read_bytes()[:-9] + b"123456789")
    with pytest.raises(kgzoo.KgzooError, match=r"damaged.*checkpoint\.safetensors has changed"):
        kgzoo.train(out=tmp_path / "run", resume=True)


@pytest.mark.parametrize("checkpointed", [True, False])
def test_divergence_keeps_the_best_weights(graph, tmp_path, at_epoch, checkpointed):
    best = kgzoo.train(graph, **JOB | {"epochs": 4})
    at_epoch(6, lambda trainer: trainer.model.scorer.entities.weight.data.fill_(torch.nan))
    with pytest.raises(kgzoo.Diverged, match=r"epoch 6; .*--learning-rate.*best weights") as error:
        kgzoo.train(graph, out=tmp_path / "run", checkpoints=checkpointed, **JOB)
    assert same_weights(error.value.run, best) and same_weights(kgzoo.load(tmp_path / "run"), best)


@pytest.mark.parametrize(("seconds", "steps_between"), [(None, 15), (8, 8)])
def test_checkpoints_are_spaced_by_the_clock(graph, tmp_path, monkeypatch, seconds, steps_between):
    """Here a step takes a second, and a checkpoint half of one."""
    now, saves, step, write = [0], [], TrainingStep.__call__, checkpoints.Checkpoints._write

    def taking(work, duration):
        def timed(*arguments):
            now[0] += duration
            saves.extend(now * (work is write))
            return work(*arguments)

        return timed

    monkeypatch.setattr(checkpoints, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(TrainingStep, "__call__", taking(step, 1))
    monkeypatch.setattr(checkpoints.Checkpoints, "_write", taking(write, 0.5))
    job = JOB | {"epochs": 2, "batch_size": 32, "checkpoint_every": seconds}
    kgzoo.train(graph, out=tmp_path / "run", **job)
    assert {later - earlier for earlier, later in pairwise(saves[:-1])} == {steps_between + 0.5}


def test_a_compiled_training_on_two_threads_resumes_exactly(tmp_path, at_epoch, caplog):
    data, threads = random_graph(50, 20_000, 5), torch.get_num_threads()
    job = {"scorer": "distmult", "dim": 64, "relation_weight": 0, "epochs": 3, "valid_size": 0}
    job |= {"compile": "always", "device": "cpu"}
    torch.set_num_threads(2)
    try:
        whole = kgzoo.train(data, **job)
        interrupted(at_epoch, 3, data, out=tmp_path / "run", **job)
        resumed = kgzoo.train(out=tmp_path / "run", resume=True, device="cpu")
    finally:
        torch.set_num_threads(threads)
    assert same_weights(resumed, whole) and "without compiling" not in caplog.text
