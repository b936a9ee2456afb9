"""Saving, loading and asking runs."""

import json
import shutil
from pathlib import Path

import pytest

import kgzoo
from kgzoo.data.demo import demo_splits
from kgzoo.training.trainer import Trainer
from support import frame, same_weights, write_splits

FIXTURES = Path(__file__).parent / "fixtures"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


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
    run = kgzoo.train(epochs=2, loss="margin", seed=3, device="cpu")
    assert same_weights(run, kgzoo.train(device="cpu", **run.settings.values))


@pytest.mark.parametrize("name", ["format-1", "format-2-profile", "format-2-rescal"])
def test_a_run_of_a_released_format_still_opens(name):
    run = kgzoo.load(FIXTURES / name / "run")
    expected = json.loads((FIXTURES / name / "expected.json").read_text())
    answers = run.predict(**expected["question"])
    assert dict(zip(answers.label, answers.score, strict=True)) == pytest.approx(
        expected["scores"], abs=1e-4
    )
    assert run.evaluate().metrics["mrr"].to_dict() == pytest.approx(expected["mrr"])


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
    assert set(run.predict("a", "r", "b", [("x", "d"), ("x", "?")]).label) == set("abde")
    everything = run.predict("?", "r", "b", include_known=True)
    assert everything.label[everything.known].tolist() == ["e"] and len(everything) == 5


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
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_a_failed_save_leaves_the_old_run(tmp_path, monkeypatch):
    run = kgzoo.train(frame(("a", "r", "b")), out=tmp_path / "run", epochs=1)
    before = contents(run.path)

    def full_disk(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(kgzoo.KgzooError, match="No space left"):
        run.save(run.path, overwrite=True)
    assert contents(run.path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_folder_taken_during_training_loses_neither_run(demo_run, tmp_path, monkeypatch):
    fit = Trainer.fit

    def fit_while_another_finishes(*given):
        shutil.copytree(demo_run.path, tmp_path / "run")
        return fit(*given)

    monkeypatch.setattr(Trainer, "fit", fit_while_another_finishes)
    run = kgzoo.train(frame(("a", "r", "b")), out=tmp_path / "run", epochs=1)
    assert contents(tmp_path / "run") == contents(demo_run.path)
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
