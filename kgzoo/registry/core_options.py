"""The options that hold whichever components are chosen."""

from dataclasses import dataclass
from typing import Literal

from kgzoo.registry.options import Option, option

SLOTS = ("head", "tail", "relation", "qualifier")
FILTERS = ("fact", "triple", "none")
SPLITS = ("train", "valid", "test")
DEFAULT_MEMORY_MB = 1024

# Those that both a command and its call in Python take.
COMMAND_OPTIONS = {
    each.name: each
    for each in [
        Option("among", str, ("all", "other", "domain1", "domain2"), "all"),
        Option("candidates", str, ("all", "type"), "all"),
        Option("ties", str, ("mean", "worst"), "mean"),
        Option("what", str, ("entities", "relations"), "entities"),
        Option("memory_mb", float, default=DEFAULT_MEMORY_MB, at_least=1),
        Option("epsilon", float, default=0.003, at_least=1e-6),
        Option("trials", int, default=20, at_least=1),
        Option("valid", float, default=0.1, at_least=0, below=1),
        Option("test", float, default=0.1, at_least=0, below=1),
    ]
}


@dataclass(frozen=True)
class ReadOptions:
    drop_literals: bool = option(
        False, "Leave out facts and qualifiers whose value is a number, a date or quoted text."
    )
    drop_roles: bool = option(False, "Keep the qualifiers' values, but forget their roles.")
    drop_qualifiers: str | None = option(
        None, "Leave out the qualifiers of these roles, given with commas between them, or all."
    )


@dataclass(frozen=True)
class TrainOptions:
    dim: int = option(50, "Numbers in an entity's vector.", at_least=1, below=100_000)
    epochs: int | None = option(
        None, "Most passes over the facts. By default it follows the graph's size.", at_least=0
    )
    epochs_scale: float = option(
        1.0, "Multiplies that default number of epochs.", above=0, below=1e3
    )
    batch_size: int | None = option(
        None, "Facts in a step. By default it follows the graph's size.", at_least=1
    )
    average: float = option(
        0.2,
        "Keep a running mean of the weights over about this last share of training; 0 keeps none.",
        at_least=0,
        below=1,
    )
    reciprocal: bool = option(True, "Learn each relation's inverse, and ask for heads through it.")
    corrupt: Literal["each", "one"] = option(
        "each", "Train each kind of slot of a fact in every epoch, or one slot drawn at random."
    )
    relation_weight: float = option(1.0, "Weight of the relation slot's loss.", at_least=0)
    qualifier_weight: float = option(0.1, "Weight of the qualifier slots' loss.", at_least=0)
    false_weight: float = option(
        1.0, "Weight of the loss on facts that are marked false.", at_least=0
    )
    l2: float = option(
        0.0, "Weight of the mean square of the rows that a step touches, by table.", at_least=0
    )
    warm_start: float = option(
        0.0,
        "Share of the epochs that come before the regularizer and validation begin.",
        at_least=0,
        below=1,
    )
    start_from: str | None = option(
        None, "A run, or a file of entities' vectors, to take the first weights from by label."
    )
    start_as: Literal["points", "tangents"] = option(
        "points", "What those vectors are, for a scorer on a manifold."
    )
    equal_labels: Literal["auto", "same", "different"] = option(
        "auto",
        "Whether equal labels in two domains are the same entity. Under auto they are, but two "
        "graphs that both number their entities from the start are refused.",
    )
    train_on: Literal["train", "train+valid"] = option(
        "train", "train+valid is for a final fit at chosen settings, and has no early stopping."
    )
    valid_size: int | None = option(
        None,
        "Facts held out of train when there is no validation split. By default 5%, at most 1,000.",
        at_least=0,
    )
    test_size: int | None = option(
        None, "Facts held out of a lone file for testing. By default as for validation.", at_least=0
    )
    validate_every: int | None = option(
        None, "Epochs between validations. By default a tenth of the epochs.", at_least=1
    )
    validate_by: Literal["mrr", "hits@10"] = option("mrr", "The metric that chooses the weights.")
    patience: int = option(
        4, "Stop after this many validations without a gain; 0 never stops early.", at_least=0
    )
    compile: Literal["auto", "always", "never"] = option(
        "auto", "Compile the training step; auto does so in long trainings that gain by it."
    )
    checkpoints: bool = option(True, "Save the training's state as it goes, for --resume.")
    checkpoint_every: float | None = option(
        None, "Seconds between checkpoints. By default 30 times as long as one takes.", at_least=0
    )
    seed: int = option(0, "Seed of every random choice.", at_least=0, below=2**63)
