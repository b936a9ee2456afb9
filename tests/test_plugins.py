"""The registry, options, and other people's plugins."""

import sys

import pytest
import torch

import kgzoo
from kgzoo.registry.settings import resolve

MANIFEST = """
import kgzoo

@kgzoo.hookimpl
def kgzoo_components():
    return [kgzoo.Component({!r}, {!r}, "A test.", {!r})]
"""

PULL = """
calls = []

class Pull(kgzoo.DomainRegularizer):
    def penalty(self, ids):
        return 100 * (self.entities(ids) - 0.1).square().mean()

    def end_epoch(self):
        calls.append(len(self.dataset.splits["train"]))
"""

MIXED = """
import torch

class Mixed(kgzoo.Scorer):
    def __init__(self, options, blueprint):
        super().__init__()
        self.entities = kgzoo.Table(torch.randn(blueprint.sizes.entities, blueprint.dim))
        self.layer = torch.nn.Linear(blueprint.dim, blueprint.dim)
        self.scale = torch.nn.Parameter(torch.tensor(0.1))

    def score(self, facts):
        head = self.layer(self.entities(facts.head)) + self.entities.weight.mean(0)
        return self.scale * (head * self.entities(facts.tail)).sum(-1)
"""


def test_parameters_outside_tables_are_trained(install_plugin):
    install_plugin("mixed", MANIFEST.format("scorer", "mixed", "mixed:Mixed") + MIXED)
    before, after = (
        kgzoo.train(scorer="mixed", epochs=n).model.scorer.state_dict() for n in (0, 1)
    )
    assert not any(torch.equal(before[name], after[name]) for name in before)


def test_a_domain_regularizer_adds_to_the_loss_and_hears_each_epoch_end(install_plugin):
    install_plugin("pull", MANIFEST.format("regularizer", "pull", "pull:Pull") + PULL)
    pulled, plain = (
        kgzoo.train(scorer="hyper2", regularizer=x, epochs=3) for x in ("pull", "none")
    )
    near, far = ((run.model.scorer.entities.weight - 0.1).abs().mean() for run in (pulled, plain))
    assert near < far / 2
    assert sys.modules["pull"].calls == [len(pulled.dataset.splits["train"])] * 3


@pytest.mark.parametrize(
    "source", ["import missing_module", MANIFEST.format("scorrer", "x", "x:X")]
)
def test_a_broken_plugin_is_reported_and_the_rest_work(install_plugin, caplog, source):
    install_plugin("broken", source)
    assert "hyper2" in [part.name for part in kgzoo.components("scorer")]
    assert "Skipped the plugin 'broken'" in caplog.text


def test_a_name_clash_names_both_packages(install_plugin):
    install_plugin("rival", MANIFEST.format("scorer", "hyper2", "rival:X"))
    with pytest.raises(
        kgzoo.KgzooError, match=r"(rival and kgzoo|kgzoo and rival) both define the scorer"
    ):
        kgzoo.train(scorer="hyper2")


def test_every_component_and_public_name_loads():
    assert all(part.load() for part in kgzoo.components())
    assert all(hasattr(kgzoo, name) for name in dir(kgzoo))


def test_defaults_then_recipe_then_config_then_flags(tmp_path):
    config = tmp_path / "config.toml"
    config.write_text('recipe = "hyper2-paper"\nbatch-size = 64\nnegatives = 5\n')
    values = resolve({"negatives": 7, "epochs": None}, config).values
    assert [values[key] for key in ("seed", "epochs", "batch_size", "negatives")] == [0, 800, 64, 7]


def test_a_replaced_component_does_not_inherit_the_recipes_options():
    values = resolve({"recipe": "hyper2-paper", "optimizer": "adagrad"}).values
    assert values["learning_rate"] == resolve({"recipe": "default"}).values["learning_rate"] < 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, "unknown option 'epoch'; did you mean 'epochs'"),
        ({"scorer": "hyper"}, "unknown scorer 'hyper'; did you mean 'hyper2'"),
        ({"sampler": "self-adversarial"}, "'self-adversarial' is a loss"),
        ({"margin": 2}, "--margin is an option of the loss 'margin'"),
        ({"dim": 0}, "--dim must be at least 1"),
        ({"dim": 2.5}, "--dim must be a whole number"),
        ({"dim": True}, "--dim must be a whole number"),
        ({"learning_rate": float("nan")}, "--learning-rate must be finite"),
        ({"label_smoothing": 1}, "--label-smoothing must be below 1"),
        ({"combine": "sum"}, "--combine must be one of add, concat"),
        ({"reciprocal": "no"}, "--reciprocal must be true or false"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        resolve(options)


@pytest.mark.parametrize("given", [{"scorer": "hyper2"}, {"aggregator": "max"}, {"curvature": 2}])
def test_every_way_to_ask_for_hyper2_gives_its_recipe(given):
    values = resolve(given).values
    assert (values["scorer"], values["recipe"], values["own_ends"]) == ("hyper2", "hyper2", True)
