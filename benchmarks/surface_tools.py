"""One job through one interface or peer. Each gives a function that does it and returns its
seconds, or None if it has no such job."""

from dataclasses import replace
from functools import partial

import torch
from pykeen.triples import TriplesFactory

import kgzoo
from measure import kgzoo_command, timed
from peers import PYKEEN_MODELS, TORCHKGE_MODELS, Pykeen, Torchkge, Training
from surface_jobs import BATCH, DIM, EPOCH, NEGATIVES
from synthetic import write_facts

# A peer's sample of training facts, and how many scores it ranks at once.
TRAINED, SCORES_AT_ONCE = 4096, 2**17
_PYKEEN_LOSSES = {
    "softmax": "crossentropy",
    "bce": "bcewithlogits",
    "margin": "marginranking",
    "self-adversarial": "nssa",
}
_PYKEEN_SAMPLERS = {
    "uniform": {},
    "in-domain": {},
    "bernoulli": {"loop_options": {"negative_sampler": "bernoulli"}},
    "typed": {"loop_options": {"negative_sampler": "pseudotyped"}},
    "all": {"loop": "lcwa"},
}
_OPTIMIZERS = {"adagrad": "Adagrad", "adam": "Adam", "radam": "Adam", "rsgd": "SGD"}


def by_api(job, folder, device):
    data, file = job.data(), folder / f"file{job.detail}"
    if job.task == "read":
        write_facts(data, data.splits["train"], file)
        return _timer(kgzoo.load_data, file, **job.options)
    if job.task == "train":
        return _timer(kgzoo.train, data, device=device, progress=False, **EPOCH | job.options)
    run = _run(job, data, device)
    return {
        "rank": _timer(run.evaluate, slots=job.detail, progress=False),
        "predict": _timer(run.predict, *_question(data)),
        "export": _timer(run.export, file, overwrite=True),
    }.get(job.task) or _timer(lambda: getattr(replace(run), job.task)())


def by_cli(job, folder, device):
    """The whole command, with its imports. Its function returns the memory too."""
    data, file, run = job.data(), folder / f"file{job.detail}", folder / "run"
    train, (head, relation) = data.splits["train"], _question(data)
    if job.task == "read":
        write_facts(data, train, file)
    elif job.task != "train":
        _run(job, data, device).save(run)
    elif data.domains:
        for domain in 1, 2:
            own = train[data.domains.of_facts(train) & domain > 0]
            write_facts(data, own, folder / f"domain{domain}.tsv")
    else:
        write_facts(data, train, folder / "train.tsv")
    settings = EPOCH | job.options if job.task == "train" else job.options
    flags = [f"--{key.replace('_', '-')}={x}" for key, x in settings.items() if x is not None]
    words = {
        "read": ("data", "stats", file, *flags),
        "train": ("train", "--data", folder, "--out", run, *flags, "--device", device),
        "rank": ("evaluate", run, "--slots", job.detail, "--device", device),
        "predict": ("predict", run, "--head", head, "--relation", relation, "--device", device),
        "export": ("export", run, "--out", file),
    }.get(job.task, (job.task, run))
    return lambda: kgzoo_command(*words)[1:]


def by_pykeen(job, folder, device, bridged=False):
    data, options = job.data(), job.options
    if job.task not in ("read", "train", "rank", "predict"):
        return None
    if len(data.splits["train"].qualifiers) or _has_any(options, "regularizer", "penalty"):
        return None
    if job.task == "read" and job.detail == ".tsv" and not bridged:
        write_facts(data, data.splits["train"], file := folder / "facts.tsv")
        return _timer(TriplesFactory.from_path, file)
    scorer, loss = options.get("scorer"), _PYKEEN_LOSSES.get(options.get("loss", "softmax"))
    if not (loss and scorer and (bridged or scorer in PYKEEN_MODELS)):
        return None
    if options.get("reranker", "none") != "none":
        return None
    peer = Pykeen(data, scorer, DIM, device, job.task == "train", bridged, loss=loss)
    if job.task == "predict":
        return _timer(peer.predict, *data.splits["test"].triples[0, :2].tolist())
    if job.detail == "head,tail":
        return _ranking(peer, SCORES_AT_ONCE * (8 if bridged else 1))
    if job.task == "train" and (sampler := options.get("sampler")) in _PYKEEN_SAMPLERS:
        how = Training(BATCH, NEGATIVES, _optimizer(job), **_PYKEEN_SAMPLERS[sampler])
        return partial(peer.epoch_seconds, how, TRAINED)
    return None


def by_torchkge(job, folder, device):
    data, options = job.data(), job.options
    if options.get("scorer") not in TORCHKGE_MODELS or _has_any(options, "regularizer", "penalty"):
        return None
    peer = Torchkge(data, options["scorer"], DIM, device, reciprocal=True)
    if job.detail == "head,tail":
        return _ranking(peer, SCORES_AT_ONCE)
    if options.get("sampler") == "uniform" and options.get("loss") != "squared":
        return partial(peer.epoch_seconds, Training(BATCH, NEGATIVES, _optimizer(job)), TRAINED)
    return None


INTERFACES = {"api": by_api, "cli": by_cli, "bridge": partial(by_pykeen, bridged=True)}
PEERS = {"PyKEEN": by_pykeen, "TorchKGE": by_torchkge}


def _timer(work, *arguments, **options):
    return lambda: timed(lambda: work(*arguments, **options))[1]


def _ranking(peer, scores):
    at_once = max(1, scores // peer.data.vocabulary.sizes.entities)
    return partial(peer.ranking_seconds, at_once, 8 * at_once)


def _run(job, data, device):
    """Speed does not depend on the weights, but only a training fits a reranker."""
    if job.options.get("reranker", "none") != "none":
        return kgzoo.train(data, device=device, progress=False, **EPOCH | job.options)
    return kgzoo.untrained(data, device=device, dim=DIM, **job.options)


def _question(data):
    head, relation, *_ = next(data.vocabulary.decode(data.splits["train"][torch.arange(1)]))
    return head, relation


def _optimizer(job):
    return _OPTIMIZERS.get(job.options.get("optimizer"), "Adagrad")


def _has_any(options, *kinds):
    return any(kind in options for kind in kinds)
