"""Saving, loading and asking runs."""

import json
import os
import random
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

import kgzoo
from kgzoo.data.demo import demo_splits
from kgzoo.runs.storage import encode_checked
from kgzoo.training.trainer import Trainer
from support import canonical, contents, frame, random_statements, same_weights, write_splits

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_moved_run_answers_without_its_data(tmp_path):
    facts = [["007", "x", "7"], ["NA", "x_inverse", "nan", "null", "=1+1"], ["7", "x", "Zoë"]]
    run = kgzoo.train(
        write_splits(tmp_path / "data", train=facts), out=tmp_path / "run", epochs=3, curvature=2
    )
    shutil.rmtree(tmp_path / "data")
    loaded = kgzoo.load((tmp_path / "run").rename(tmp_path / "moved"))
    assert same_weights(run, loaded)
    assert (loaded.settings, loaded.history) == (run.settings, run.history)
    assert loaded.predict("007", "x").equals(run.predict("007", "x"))
    assert set(loaded.predict("007", "x").label) == {"007", "NA", "nan", "=1+1", "Zoë"}
    assert set(loaded.predict("7", "?", "007").label) == {"x", "x_inverse"}
    assert {path.suffix for path in loaded.path.iterdir()} == {".json", ".safetensors"}


def test_saved_settings_repeat_a_run():
    run = kgzoo.train(scorer="hyper2", epochs=2, loss="margin", seed=3, device="cpu")
    assert same_weights(run, kgzoo.train(device="cpu", **run.settings.values))


@pytest.mark.parametrize(
    "name", ["format-1", "format-2-profile", "format-2-rescal", "format-3", "format-5"]
)
def test_a_run_of_a_released_format_still_opens(name):
    run = kgzoo.load(FIXTURES / name / "run")
    expected = json.loads((FIXTURES / name / "expected.json").read_text())
    answers = run.predict(**expected["question"])
    assert dict(zip(answers.label, answers.score, strict=True)) == pytest.approx(
        expected["scores"], abs=1e-4
    )
    assert run.evaluate().metrics["mrr"].to_dict() == pytest.approx(expected["mrr"])


def test_a_released_checkpoint_still_resumes(tmp_path):
    copy = shutil.copytree(FIXTURES / "format-3" / "run", tmp_path / "run")
    expected = json.loads((FIXTURES / "format-3" / "expected.json").read_text())["resumed"]
    run = kgzoo.train(out=copy, resume=True, epochs=len(expected["losses"]), device="cpu")
    losses = [epoch["loss"] for epoch in run.history.epochs]
    assert losses == pytest.approx(expected["losses"], abs=1e-4)
    assert run.vectors().loc["007"].tolist() == pytest.approx(expected["007"], abs=1e-4)


@pytest.mark.parametrize("name", ["format-1", "format-3"])
def test_a_released_run_can_be_continued(name):
    old = kgzoo.load(FIXTURES / name / "run")
    new = kgzoo.train(frame(("007", "met", "Eve")), continue_from=old.path, epochs=0)
    assert new.vectors().drop("Eve").equals(old.vectors())


def test_predict_score_and_evaluate_agree(demo_run, tmp_path):
    facts = demo_splits()["test"][:25]
    file = write_splits(tmp_path, test=facts) / "test.txt"
    scored, ranks = demo_run.score(file), demo_run.evaluate(file, filter="none").ranks
    slots = {"head": 0, "relation": 1, "tail": 2, "qualifier": 4}
    for query in ranks.itertuples():
        asked = list(facts[query.fact])
        answer, asked[slots[query.slot]] = asked[slots[query.slot]], "?"
        answers = demo_run.predict(
            *asked[:3], [asked[3:]] if asked[3:] else [], top=10**6, include_known=True
        )
        place = answers.label.tolist().index(answer)
        assert place + 1 == query.rank
        column = "head_score" if query.slot == "head" else "score"
        assert answers.score[place] == pytest.approx(scored[column][query.fact], abs=1e-4)


def test_predict_leaves_out_known_facts_in_any_order_of_qualifiers(tmp_path):
    run = kgzoo.train(
        write_splits(tmp_path, train=[list("arbxcxd"), list("arexc"), list("erb")]), epochs=1
    )
    assert set(run.predict("a", "r", "?", [("x", "d"), ("x", "c")]).label) == set("acde")
    assert set(run.predict("a", "r", "b", [("x", "d"), ("x", "?")]).label) == set("abe")
    everything = run.predict("?", "r", "b", include_known=True)
    assert set(everything.label[everything.known]) == set("ae") and len(everything) == 5


@pytest.mark.parametrize("seed", range(3))
def test_an_answer_is_known_if_a_fact_says_at_least_as_much(tmp_path, seed):
    facts, rng = random_statements(200, seed), random.Random(seed)
    run = kgzoo.train(write_splits(tmp_path, train=facts), epochs=0)
    stated = [(fact[:3], set(canonical(fact)[3:])) for fact in facts]
    seen = set()
    for fact in facts[:80] + random_statements(20, seed + 9):
        kept = [pair for pair in canonical(fact)[3:] if rng.random() < 0.6]
        question = [*fact[:3], *(label for pair in kept for label in pair)]
        place = rng.choice([1, *range(0, len(question), 2)])
        question[place] = "?"
        pairs = zip(question[3::2], question[4::2], strict=True)
        for row in run.predict(*question[:3], pairs, top=99, include_known=True).itertuples():
            full = [*question[:place], row.label, *question[place + 1 :]]
            asked = set(canonical(full)[3:])
            assert row.known == any(full[:3] == main and asked <= own for main, own in stated)
            seen.add((min(place, 3), row.known))
    assert len(seen) == 8


def test_a_run_is_replaced_only_when_asked(tmp_path):
    data, out = frame(("a", "r", "b")), tmp_path / "run"
    kgzoo.train(data, out=out, epochs=1)
    before = contents(out)
    with pytest.raises(kgzoo.KgzooError, match="--overwrite"):
        kgzoo.train(data, out=out, epochs=2)
    assert contents(out) == before
    kgzoo.train(data, out=out, epochs=2, overwrite=True)
    assert len(kgzoo.load(out).history.epochs) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_other_files_are_never_overwritten(demo_run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for target in tmp_path, tmp_path / "notes.txt", tmp_path / "notes.txt" / "run":
        with pytest.raises(kgzoo.KgzooError, match=r"notes\.txt"):
            kgzoo.train(out=target, overwrite=True)
    assert contents(tmp_path) == {Path("notes.txt"): b"mine"}


def test_a_failed_save_leaves_the_old_run(tmp_path, monkeypatch):
    run = kgzoo.train(frame(("a", "r", "b")), out=tmp_path / "run", epochs=1)
    before = contents(run.path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(kgzoo.KgzooError, match="No space left"):
        run.save(run.path, overwrite=True)
    assert contents(run.path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_file_put_into_the_folder_during_training_is_not_lost(tmp_path, monkeypatch):
    fit = Trainer.fit

    def fit_while_the_user_takes_notes(*given):
        (tmp_path / "run" / "notes.txt").write_text("mine")
        return fit(*given)

    monkeypatch.setattr(Trainer, "fit", fit_while_the_user_takes_notes)
    run = kgzoo.train(frame(("a", "r", "b")), out=tmp_path / "run", epochs=1)
    assert contents(tmp_path / "run") == {Path("notes.txt"): b"mine"}
    assert same_weights(run, kgzoo.load(tmp_path / "run-2"))


@pytest.mark.parametrize(
    "name", ["run.json", "vocabulary.json", "weights.safetensors", "facts.safetensors"]
)
def test_a_damaged_run_is_named(demo_run, tmp_path, name):
    copy = shutil.copytree(demo_run.path, tmp_path / "run")
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(kgzoo.KgzooError, match="is damaged"):
        kgzoo.load(copy)


def test_a_newer_format_is_named(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(kgzoo.KgzooError, match="format 99, which needs a newer kgzoo"):
        kgzoo.load(tmp_path)


def edited(run, folder, change):
    copy = shutil.copytree(run.path, folder / "run")
    manifest = json.loads((copy / "run.json").read_text())
    change(manifest)
    (copy / "run.json").write_bytes(encode_checked(manifest))
    return copy


@pytest.mark.parametrize("name", ["weights", "reranker", "checkpoint"])
def test_a_file_from_another_run_is_noticed(tmp_path, name):
    for seed in 1, 2:
        kgzoo.train(out=tmp_path / str(seed), seed=seed, epochs=1, dim=8, walks=16, path_steps=0)
    shutil.copy(tmp_path / "2" / f"{name}.safetensors", tmp_path / "1")
    with pytest.raises(kgzoo.KgzooError, match=f"damaged.*{name}.safetensors belongs to another"):
        kgzoo.load(tmp_path / "1")
        kgzoo.train(out=tmp_path / "1", resume=True, epochs=3)


def test_any_changed_digit_in_the_manifest_is_noticed_but_not_its_layout(demo_run, tmp_path):
    path = shutil.copytree(demo_run.path, tmp_path / "run") / "run.json"
    text = path.read_text()
    # The last digits of a float may not change its value.
    digits = [match.start() for match in re.finditer(r"(?<!\d)\d", text)]
    for place in digits[:1] + random.Random(0).sample(digits, 60):
        path.write_text(f"{text[:place]}{(int(text[place]) - 1) % 10}{text[place + 1 :]}")
        with pytest.raises(kgzoo.KgzooError, match="is damaged"):
            kgzoo.load(path.parent)
    path.write_text(json.dumps(json.loads(text), indent=4, sort_keys=True), newline="\r\n")
    assert same_weights(kgzoo.load(path.parent), demo_run)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("CUDA out of memory"), MemoryError()])
def test_a_run_that_does_not_fit_in_memory_is_not_called_damaged(demo_run, monkeypatch, error):
    monkeypatch.setattr(torch.nn.Module, "to", Mock(side_effect=error))
    with pytest.raises(type(error)):
        kgzoo.load(demo_run.path)


def test_one_changed_byte_in_the_weights_is_noticed(demo_run, tmp_path):
    path = shutil.copytree(demo_run.path, tmp_path / "run") / "weights.safetensors"
    content = bytearray(path.read_bytes())
    content[-100] ^= 1
    path.write_bytes(content)
    with pytest.raises(kgzoo.KgzooError, match=r"damaged.*weights\.safetensors has changed"):
        kgzoo.load(path.parent)


@pytest.mark.parametrize(
    "change",
    [{"settings": []}, {"data": None}, {"history": {}}, {"format_version": "x"}, {"versions": 1}],
    ids=str,
)
def test_a_garbled_manifest_is_named(demo_run, tmp_path, change):
    with pytest.raises(kgzoo.KgzooError, match="is damaged"):
        kgzoo.load(edited(demo_run, tmp_path, lambda manifest: manifest.update(change)))


def test_a_missing_plugin_is_named_with_its_package(demo_run, tmp_path):
    def change(manifest):
        manifest["settings"]["scorer"], manifest["versions"]["kgzoo-extra"] = "extra", "1.2"

    with pytest.raises(kgzoo.KgzooError, match=r"needs the scorer 'extra'.*kgzoo-extra 1\.2"):
        kgzoo.load(edited(demo_run, tmp_path, change))


def test_nothing_in_a_strangers_run_is_imported_or_unpickled(demo_run, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    copy = edited(demo_run, tmp_path, lambda each: each["settings"].update(scorer="trap:Scorer"))
    (copy / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.syspath_prepend(copy)
    with pytest.raises(kgzoo.KgzooError, match="no installed plugin"):
        kgzoo.load(copy)
    shutil.copy(demo_run.path / "run.json", copy)
    torch.save(Trap(), copy / "weights.safetensors")
    with pytest.raises(kgzoo.KgzooError, match="is damaged"):
        kgzoo.load(copy)
    assert not (tmp_path / "ran").exists()
