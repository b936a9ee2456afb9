"""Scores entities by the vectors of their names and descriptions."""

import hashlib
import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, normalize, pad

from kgzoo_patterns.features import Shortlist, of_log_probabilities
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.learning import minimise, take_saved_sizes
from kgzoo_patterns.path_network import Surroundings
from kgzoo_patterns.path_training import question_batches
from kgzoo_patterns.places import find
from kgzoo_patterns.sentences import USUAL_ENCODER, encode, is_installed
from kgzoo_patterns.subgraphs import Questions
from kgzoo_patterns.words import WordOverlap

log = logging.getLogger("kgzoo.reranking")

_WIDTH, _HIDDEN = 256, 512
_BATCH_SIZE, _NEGATIVES, _RATE, _DROPOUT = 512, 512, 3e-3, 0.1
_PASSES, _STEPS = 6, (30, 2000)
_SCALE = 20


def chosen_encoder(option: str, labels: Any) -> str | None:
    if option != "auto":
        return None if option == "none" else option
    return USUAL_ENCODER if _is_described(labels) and is_installed() else None


def _is_described(labels: Any) -> bool:
    known = labels.metadata
    return 4 * sum(x in known.names or x in known.descriptions for x in labels) >= len(labels)


class TextEvidence(nn.Module):
    """Whether it has vectors, and whether it compares words, is settled when it is fitted."""

    compares_words: Tensor

    def __init__(self, option: str, labels: Any, places: int) -> None:
        super().__init__()
        self._option, self._labels, self._places = option, labels, places
        self.vectors = TextVectors()
        self.scorer: TextScorer | None = None
        self.register_buffer("compares_words", torch.tensor(False))
        self.register_load_state_dict_pre_hook(_add_saved_scorer)  # type: ignore[no-untyped-call]

    def fit(self, around: Surroundings) -> None:
        self.compares_words.fill_(self._option != "none" and _is_described(self._labels))
        if encoder := chosen_encoder(self._option, self._labels):
            log.info("Reading the entities' text with %s.", encoder)
            vectors = self.vectors(self._texts(), encoder)
            self.add_scorer(vectors.shape[1]).fit(vectors, around)
        self.read()

    def add_scorer(self, dim: int) -> "TextScorer":
        with self.compares_words.device:
            self.scorer = TextScorer(self._places, dim)
        return self.scorer

    def read(self) -> None:
        known, labels = self._labels.metadata, self._labels.names
        if self.compares_words:
            texts = ([own.get(x, "") for x in labels] for own in (known.names, known.descriptions))
            self._words = WordOverlap(*texts)
        if self.scorer:
            encoder = USUAL_ENCODER if self._option == "auto" else self._option
            self._vectors = self.vectors(self._texts(), encoder)
            self._candidates = self.scorer.candidates(self._vectors).detach()

    def forward(self, questions: Questions, known: Tensor) -> tuple[list[Tensor], Tensor | None]:
        """Any log-probabilities of all entities, and any overlaps of their words."""
        overlaps = self._words(questions.entities[:, 0]) if self.compares_words else None
        if not self.scorer:
            return [], overlaps
        scores = self.scorer.questions(self._vectors, questions) @ self._candidates.T
        return [scores.masked_fill_(known, -torch.inf).log_softmax(1)], overlaps

    def features(
        self, shortlist: Shortlist, graph: Graph, logs: list[Tensor], overlaps: Tensor | None
    ) -> Iterator[Tensor]:
        ids = shortlist.ids
        if logs:
            yield from of_log_probabilities(logs[0].gather(1, ids))
            yield from shortlist.of_likeness(graph, self._vectors)
        if overlaps is not None:
            yield from 2 * (own := overlaps.gather(2, ids.expand(len(overlaps), -1, -1)))
            yield from (own[0] > 0.99, own[2] > 0.99)

    def _texts(self) -> list[str]:
        """Where the user has chosen an encoder, an entity without a name is read by its label."""
        known, reads_labels = self._labels.metadata, self._option != "auto"
        parts = (
            (known.names.get(x, x * reads_labels), known.descriptions.get(x))
            for x in self._labels.names
        )
        return [": ".join(filter(None, own)) for own in parts]


def _add_saved_scorer(
    text: TextEvidence, state: dict[str, Tensor], prefix: str, *_: object
) -> None:
    if (weight := state.get(f"{prefix}scorer.shared.weight")) is not None:
        text.add_scorer(weight.shape[1])


class TextVectors(nn.Module):
    """The encoder's vectors by a hash of their text. They are saved, so a run opens without it."""

    hashes: Tensor
    vectors: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("hashes", torch.zeros(0, dtype=torch.long))
        self.register_buffer("vectors", torch.zeros(0, 0, dtype=torch.half))
        self.register_load_state_dict_pre_hook(take_saved_sizes)  # type: ignore[no-untyped-call]

    def forward(self, texts: list[str], encoder: str) -> Tensor:
        """Centred unit vectors, and zeros for an empty text. The first call's are the ones kept."""
        digests = b"".join(hashlib.blake2b(x.encode(), digest_size=8).digest() for x in texts)
        hashes = torch.tensor(np.frombuffer(digests, "<i8"), device=self.hashes.device)
        is_new = find(self.hashes, hashes) == len(self.hashes)
        missing = {texts[index]: index for index in is_new.nonzero()[:, 0].tolist() if texts[index]}
        keys, vectors = self.hashes, self.vectors
        if missing:
            more = encode(list(missing), encoder, hashes.device).to(vectors)
            keys, order = torch.cat([keys, hashes[list(missing.values())]]).sort()
            vectors = torch.cat([vectors.view(-1, more.shape[1]), more])[order]
        if not len(self.hashes):
            self.hashes, self.vectors = keys, vectors
        centred = normalize(vectors.float() - self.vectors.float().mean(0))
        return pad(centred, (0, 0, 0, 1))[find(keys, hashes)]


class TextScorer(nn.Module):
    """Two towers: one maps a question's texts and places to a vector, the other a candidate's."""

    def __init__(self, places: int, dim: int) -> None:
        super().__init__()
        self.shared = nn.Linear(dim, _WIDTH, bias=False)
        self.given, self.open = (nn.Parameter(torch.zeros(places, _HIDDEN)) for _ in range(2))
        self.scales = nn.Parameter(torch.ones(places, _WIDTH))
        self.question_in, self.candidate_in = (nn.Linear(dim, _HIDDEN) for _ in range(2))
        self.question_out, self.candidate_out = (nn.Linear(_HIDDEN, _WIDTH) for _ in range(2))
        self._gain = math.sqrt(dim)

    def candidates(self, vectors: Tensor) -> Tensor:
        vectors = vectors * self._gain
        hidden = self.candidate_in(vectors).relu_()
        return normalize(self.shared(vectors) + self.candidate_out(hidden))

    def questions(self, vectors: Tensor, questions: Questions, noise: float = 0) -> Tensor:
        row, column = (questions.entities >= 0).nonzero().unbind(1)
        given, opened = vectors[questions.entities[row, column]], questions.open[row]
        given = dropout(given * self._gain, noise, noise > 0)
        places = self.given[questions.places[row, column]] + self.open[opened]
        hidden = (self.question_in(given) + 4 * places).relu_()
        parts = self.shared(given) * self.scales[opened] + self.question_out(hidden)
        sums = parts.new_zeros(len(questions.open), _WIDTH).index_add_(0, row, parts)
        return _SCALE * normalize(sums)

    def fit(self, vectors: Tensor, around: Surroundings) -> None:
        steps = _PASSES * int(around.graph.degree.sum()) // _BATCH_SIZE
        steps = min(max(steps, _STEPS[0]), _STEPS[1])

        def loss(batch: tuple[Questions, Tensor]) -> Tensor:
            questions, answers = batch
            drawn = torch.randint(len(vectors), (_NEGATIVES,), device=answers.device)
            # An entity's text is most like its own, so it must be a negative of its own questions.
            own = questions.entities.amax(1)
            ids, columns = torch.cat([answers[:, 0], drawn, own[::4]]).unique(return_inverse=True)
            scores = self.questions(vectors, questions, _DROPOUT) @ self.candidates(vectors[ids]).T
            return cross_entropy(scores - chances[ids].log(), columns[: len(answers)])

        # The batch's answers are frequent entities, which their chance of being drawn corrects for.
        shares = around.graph.degree / around.graph.degree.sum()
        chances = (_BATCH_SIZE * shares + _NEGATIVES / len(vectors)).neg().expm1().neg()
        batches: Iterator[tuple[Questions, Tensor]] = question_batches(around, steps, _BATCH_SIZE)
        minimise(self, loss, batches, steps, _RATE, warm_up=10)
