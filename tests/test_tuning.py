"""`kgzoo tune`."""

import json
import tomllib
from statistics import fmean, stdev

import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo.training.trainer import Trainer
from kgzoo.tuning.proposals import Proposal
from kgzoo.tuning.space import Space
from kgzoo.tuning.trials import Trial
from kgzoo_cli.main import main
from support import contents, random_statements, write_splits

QUICK = {"scorer": "hyper2", "dim": 4, "epochs": 3, "device": "cpu"}


@pytest.fixture
def data(tmp_path):
    train, valid = random_statements(120), random_statements(30, seed=1)
    return write_splits(tmp_path / "data", train=train, valid=valid)


def valid_mrr(run):
    return run.evaluate(split="valid", slots="head,tail").metrics.mrr["head_tail"]


def test_a_grid_gives_the_mean_and_sd_of_separate_trainings(data):
    search = {"loss": "softmax,bce", "label-smoothing": [0.0, 0.3]}
    table = kgzoo.tune(data, search, grid=True, seeds=2, **QUICK).table
    points = [(row.loss, row.label_smoothing) for row in table.itertuples()]
    assert set(points) == {("softmax", 0), ("softmax", 0.3), ("bce", None)}
    assert table["mean"].is_monotonic_decreasing
    for (loss, smoothing), mean, sd in zip(points, table["mean"], table.sd, strict=True):
        options = {"loss": loss, "label_smoothing": smoothing, **QUICK}
        figures = [valid_mrr(kgzoo.train(data, seed=seed, **options)) for seed in (0, 1)]
        assert (mean, sd) == pytest.approx((fmean(figures), stdev(figures)))


def test_the_config_trains_the_best_trial_again(data, tmp_path):
    result = kgzoo.tune(data, trials=3, out=tmp_path / "search", **QUICK)
    config = tmp_path / "search" / "best.toml"
    assert result.trials[0].point["learning_rate"] == 0.35  # the untuned value goes first
    assert tomllib.loads(config.read_text())["learning-rate"] == result.table.learning_rate[0]
    assert valid_mrr(kgzoo.train(data, config=config)) == pytest.approx(result.table["mean"][0])


def test_test_facts_take_no_part(data):
    def table(seed):
        write_splits(data, test=random_statements(200, seed))
        return kgzoo.tune(data, ["learning_rate"], trials=2, **QUICK).table

    assert table(2).equals(table(3))


def test_facts_held_out_of_a_lone_file_are_those_that_train_holds_out(tmp_path):
    file = write_splits(tmp_path / "lone", facts=random_statements(200)) / "facts.txt"
    options = {"valid_size": 20, "test_size": 30, **QUICK}
    result = kgzoo.tune(file, {"dim": [4]}, grid=True, **options | {"dim": None})
    assert result.trials[0].curve == [
        epoch["valid_mrr"] for epoch in kgzoo.train(file, **options).history.epochs
    ]


def test_an_interrupted_search_ends_as_an_unbroken_one(data, tmp_path, monkeypatch):
    options = {"trials": 8, "seeds": 2, **QUICK}
    kgzoo.tune(data, out=tmp_path / "whole", **options)
    advance, epochs = Trainer._advance, iter(range(1, 1000))

    def interrupted(*arguments):
        if next(epochs) == 11:
            raise KeyboardInterrupt
        advance(*arguments)

    monkeypatch.setattr(Trainer, "_advance", interrupted)
    with pytest.raises(KeyboardInterrupt):
        kgzoo.tune(data, out=tmp_path / "broken", **options)
    with pytest.raises(kgzoo.KgzooError, match="--resume"):
        kgzoo.tune(data, out=tmp_path / "broken", **options)
    with pytest.raises(kgzoo.KgzooError, match="began with other options"):
        kgzoo.tune(data, out=tmp_path / "broken", resume=True, **options | {"dim": 6})
    kgzoo.tune(data, out=tmp_path / "broken", resume=True, **options | {"trials": 5})
    kgzoo.tune(data, out=tmp_path / "broken", resume=True, **options)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_resuming_where_no_search_began_replaces_nothing(data, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "best.toml").write_text("dim = 7")
    with pytest.raises(kgzoo.KgzooError, match="--overwrite"):
        kgzoo.tune(data, out=folder, resume=True, **QUICK)
    assert (folder / "best.toml").read_text() == "dim = 7"


def test_a_training_below_the_median_is_pruned_after_a_start():
    space = Space({"dim": "2..64"}, {}, two_domains=False)
    earlier = [
        Trial({"dim": 4 + n}, "done", [0.5], [3], [0.1, 0.3, 0.4 + n / 10]) for n in range(3)
    ]
    assert not Proposal(space, earlier, 0).is_hopeless([0.0, 0.0])
    assert Proposal(space, earlier, 0).is_hopeless([0.0, 0.0, 0.45])
    assert not Proposal(space, earlier, 0).is_hopeless([0.0, 0.0, 0.55])


def test_a_diverged_or_unfit_trial_does_not_end_the_search(data):
    search, options = {"scorer": "hyper2,distmult"}, QUICK | {"scorer": None}
    assert kgzoo.tune(data, search, grid=True, **options).table.state.tolist() == [
        "done",
        "refused",
    ]
    table = kgzoo.tune(data, {"learning_rate": [1e30, 0.1]}, grid=True, **QUICK).table
    assert table.state.tolist() == ["done", "diverged"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--search learnig-rate", "learning_rate"),
        ("--search margin=1,2", "which this run does not use"),
        ("--search dim", "say which values"),
        ("--search dim=8..4", "from low to high"),
        ("--search dim=4,x", "--dim must be a whole number"),
        ("--search dim=", "--dim must be a whole number"),
        ("--search dim=4,8 --dim 4", "both set and searched"),
        ("--search dim=4 --search dim=8", "twice"),
        ("--search seed=1,2", "cannot be searched"),
        ("--search loss=softmax,bec", "bce"),
        ("--search dim=4..8 --grid", "--grid needs lists"),
        ("--train-on train+valid", "needs validation facts"),
        ("--trials 0", "at least 1"),
    ],
)
def test_a_bad_search_is_refused_before_any_training(words, message, tmp_path):
    result = CliRunner().invoke(main, ["tune", "--out", str(tmp_path / "out"), *words.split()])
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_the_command_prints_the_table(data, tmp_path):
    flags = "--grid --seeds 2 --search aggregator=min,mean --dim 4 --epochs 1 --resume"
    words = ["tune", "--data", str(data), "--out", str(tmp_path / "out"), *flags.split()]
    text = CliRunner().invoke(main, words).stdout
    found = json.loads(CliRunner().invoke(main, [*words, "--json"]).stdout)
    best = found["trials"][0]
    assert f"{best['mean']:.4f} ± {best['sd']:.4f}" in text.splitlines()[1]
    assert found["best"] == {
        "recipe": "hyper2",
        "aggregator": best["aggregator"],
        "dim": 4,
        "epochs": 1,
    }
