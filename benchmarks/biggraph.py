"""ComplEx in kgzoo and in PyTorch-BigGraph: facts a second, and the time to one validation MRR."""

import statistics
import tempfile
from typing import get_args

import torch
from torchbiggraph import schema
from torchbiggraph.config import parse_config
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.graph_storages import (
    FileEdgeStorage,
    FileEntityStorage,
    FileRelationTypeStorage,
)
from torchbiggraph.model import make_model
from torchbiggraph.train import train_and_report_stats

import kgzoo
from kgzoo.training.early_stopping import EarlyStopper
from measure import arguments, timed

DIM = 200
# Facts in a batch, facts that share their answers as negatives, and uniform negatives beside them:
# BigGraph's defaults, and ten times as many negatives.
SHAPES = (1000, 50, 50), (1000, 500, 500)
# BigGraph has levelled off once it is this near its best.
LEVEL = 0.99


def unpack_optional(annotation):
    if type(None) not in get_args(annotation):
        raise TypeError
    return get_args(annotation)[0]


# BigGraph's own compares types by identity, which fails once typing's cache has dropped them.
schema.unpack_optional = unpack_optional


def biggraph_config(data, folder, epochs, batch, group, drawn):
    sizes, (head, relation, tail) = data.vocabulary.sizes, data.splits["train"].triples.T
    FileEntityStorage(folder).save_count("all", 0, sizes.entities)
    FileRelationTypeStorage(folder).save_count(sizes.relations)
    ends = (EntityList.from_tensor(ids.contiguous()) for ids in (head, tail))
    with FileEdgeStorage(folder).save_edges_by_appending(0, 0) as file:
        file.append_edges(EdgeList(*ends, relation.contiguous()))
    return parse_config(
        {
            "entity_path": folder,
            "edge_paths": [folder],
            "checkpoint_path": f"{folder}/model",
            "entities": {"all": {"num_partitions": 1}},
            "relations": [
                {"name": "all", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
            ],
            "dynamic_relations": True,
            "dimension": DIM,
            "global_emb": False,
            "comparator": "dot",
            "loss_fn": "softmax",
            "lr": 0.1,
            "batch_size": batch,
            "num_batch_negs": group,
            "num_uniform_negs": drawn,
            "num_epochs": epochs,
            "eval_fraction": 0,
            "hogwild_delay": 0,
            "workers": torch.get_num_threads(),
        }
    )


def biggraph_epochs(data, epochs, *shape):
    """Seconds and MRR. Its weights are ranked by kgzoo, on the facts that kgzoo validates on."""
    run = kgzoo.untrained(data, scorer="complex", dim=DIM, device="cpu")
    validator, threads = EarlyStopper(run.model.task, run.settings.train), torch.get_num_threads()
    with tempfile.TemporaryDirectory() as folder:
        config = biggraph_config(data, folder, epochs, *shape)
        steps = train_and_report_stats(config, model := make_model(config))
        for _ in range(epochs):
            _, seconds = timed(lambda: next(steps))
            # Its operator on the left is a relation, and the one on the right is the reciprocal.
            sides = model.lhs_operators[0], model.rhs_operators[0]
            relations = torch.cat([torch.cat([side.real, side.imag], 1) for side in sides])
            entities = model.lhs_embs["emb_all"].weight
            run.model.load({"entities.weight": entities, "relations.weight": relations})
            yield seconds, validator.measure(run.model)["mrr"]
        list(steps)  # so that it stops its workers
    torch.set_num_threads(threads)


def kgzoo_epochs(data, epochs, mode, batch, group, drawn):
    options = {"scorer": "complex", "dim": DIM, "relation_weight": 0, "device": "cpu"}
    # A reciprocal takes a place of its own in a batch.
    options |= {"batch_size": 2 * batch, "group_size": group, "negatives": drawn}
    run = kgzoo.train(data, epochs=epochs, validate_every=1, patience=0, compile=mode, **options)
    return [(epoch["seconds"], epoch["valid_mrr"]) for epoch in run.history.epochs]


def report(name, epochs, facts, level):
    """Every epoch counts as the median one, which leaves out compiling and the workers' start."""
    seconds, figures = zip(*epochs, strict=True)
    usual = statistics.median(seconds)
    reached = next((n for n, mrr in enumerate(figures, 1) if mrr >= level), None)
    when = f"after {reached} epochs, {reached * usual:.1f} s" if reached else "never"
    print(f"{name}: {facts / usual:,.0f} facts/s; best MRR {max(figures):.4f}; {level:.4f} {when}")


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("data", {"help": "a dataset of triples, with validation facts"}),
        ("--epochs", {"type": int, "default": 20}),
    )
    data = kgzoo.load_data(given.data)
    for shape in SHAPES:
        print("Batches of {}, in groups of {} with {} uniform negatives".format(*shape))
        theirs = list(biggraph_epochs(data, given.epochs, *shape))
        target = len(data.splits["train"]), LEVEL * max(mrr for _, mrr in theirs)
        report("  BigGraph", theirs, *target)
        for mode in "never", "always":
            epochs = kgzoo_epochs(data, given.epochs, mode, *shape)
            report(f"  kgzoo, --compile {mode}", epochs, *target)
