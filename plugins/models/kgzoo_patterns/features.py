"""What is known of each shortlisted answer, as numbers of about unit size."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from kgzoo_patterns.graph import Graph
from kgzoo_patterns.places import Asked, mix
from kgzoo_patterns.votes import SHAPES, Votes
from kgzoo_patterns.walks import Walks

FEATURES = 4 + 7 * SHAPES + 3 + 2 + 5 + 10 + 6

# What a shape's votes count for in the choice of the shortlist, beside the scorer's probability.
_TRUST = 0.3, 0.03, 0.03, 0.03, 0.3
_PARTNERS = 16
LOWEST_LOG = -30


class Shortlist:
    """K candidates for each of B questions. Every feature is `[B, K]`."""

    def __init__(
        self,
        asked: Asked,
        logs: Tensor,
        votes: Sequence[Votes],
        rates: Sequence[Tensor],
        size: int,
        sources: Sequence[Tensor] = (),
    ) -> None:
        """`logs` has the scorer's log-probabilities, and `rates` each vote's pattern's.

        If `logs` is a mixture, each of its `sources` has its best candidates listed.
        """
        self._asked, self._votes, self._rates = asked, votes, rates
        promise = logs.clamp(min=LOWEST_LOG).exp_().masked_fill_(logs == -torch.inf, -1)
        for cast, rate, trust in zip(votes, rates, _TRUST, strict=True):
            promise.view(-1).scatter_add_(0, cast.cell, trust * rate * cast.share)
        # Half the list is the scorer's alone, since label smoothing can make its odds very flat.
        size = min(size, logs.shape[1])
        for own in sources or [logs]:
            count = size // max(2, len(sources) + 1)
            promise.scatter_(1, own.topk(count, sorted=False).indices, torch.inf)
        self.ids = promise.topk(size, sorted=False).indices
        self.logs = logs.gather(1, self.ids)
        entries = torch.arange(self.ids.numel(), dtype=torch.int32, device=logs.device)
        self._entry = promise.view(torch.int32).fill_(-1)
        self._entry.scatter_(1, self.ids, entries.view_as(self.ids))

    def features(
        self, graph: Graph, walks: Sequence[Walks], vectors: Tensor, known: Tensor
    ) -> list[Tensor]:
        return [
            *of_log_probabilities(self.logs),
            *self._of_votes(),
            *self._of_links(walks[0]),
            *self._of_agreement(walks),
            *self._of_candidate(graph),
            *self.of_likeness(graph, vectors),
            *(each[:, None].expand_as(self.ids) for each in self._of_question(graph, known)),
        ]

    def _of_votes(self) -> Iterator[Tensor]:
        for cast, rates in zip(self._votes, self._rates, strict=True):
            listed, entry = self._listed(cast.cell)
            rate, chance = rates[listed], cast.chance[listed]
            vote = rate * cast.share[listed]
            yield 2 * (best := self._gathered(entry, vote, "amax"))
            yield _squash(best, 1e-3)
            yield _squash(self._gathered(entry, vote, "sum"), 1e-3)
            yield _squash(self._gathered(entry, rate, "amax"), 1e-2)
            yield _squash(self._gathered(entry, torch.ones_like(vote), "sum"), 0.2)
            yield _squash(self._gathered(entry, chance * rate, "sum"), 1e-3)
            yield _squash(self._gathered(entry, chance, "sum"), 1e-2)

    def _of_links(self, direct: Walks) -> Iterator[Tensor]:
        """With how many of the given entities a candidate shares a fact."""
        given = self._asked.entities.shape[1]
        listed, entry = self._listed(direct.origin // given * self._entry.shape[1] + direct.end)
        links = entry * given + direct.origin[listed] % given
        counts = links.bincount(minlength=self.ids.numel() * given).view(*self.ids.shape, given)
        yield counts.count_nonzero(2) / given
        yield counts.all(2)
        yield _squash(counts.sum(2))

    def _of_agreement(self, walks: Sequence[Walks]) -> Iterator[Tensor]:
        """The votes from each given entity: a true answer tends to have some from all."""
        given = self._asked.entities.shape[1]
        totals = self.logs.new_zeros(self.ids.numel() * given)
        for cast, rates, own in zip(self._votes, self._rates, walks, strict=False):
            listed, entry = self._listed(cast.cell)
            origin = own.origin[cast.example[listed]] % given
            totals.scatter_add_(0, entry * given + origin, rates[listed] * cast.share[listed])
        totals = _squash(totals, 1e-3).view(*self.ids.shape, given)
        yield from (totals.mean(2), totals.amin(2))

    def _of_candidate(self, graph: Graph) -> Iterator[Tensor]:
        times = graph.times_in(self.ids, self._asked.open)
        yield from (_squash(times), times == 0, times == 1, _squash(graph.degree[self.ids]))
        yield (self.ids[:, :, None] == self._asked.entities[:, None]).any(2)

    def of_likeness(self, graph: Graph, vectors: Tensor) -> Sequence[Tensor]:
        """Cosines: of a candidate with the given entities and with their answers, and of those
        entities with the ones that the candidate answers."""
        asked, candidates, parts = self._asked, vectors[self.ids], []
        for entity, place in zip(asked.entities.T, asked.places.T, strict=True):
            answers, real = graph.partners(entity, mix(place, asked.open[:, 0]), _PARTNERS)
            with_answers = _best_and_mean(candidates @ vectors[answers].mT, real[:, None])
            cosines = vectors[entity] @ vectors.T
            askers, real = graph.partners(self.ids, mix(asked.open, place[:, None]), _PARTNERS)
            with_askers = _best_and_mean(cosines.gather(1, askers.flatten(1)).view_as(real), real)
            parts.append(torch.stack([cosines.gather(1, self.ids), *with_answers, *with_askers]))
        by_given = 3 * torch.stack(parts)
        return [*by_given.mean(0), *by_given.amin(0)]

    def _of_question(self, graph: Graph, known: Tensor) -> Iterator[Tensor]:
        asked = self._asked
        yield _squash(known.count_nonzero(1))
        yield torch.full_like(asked.open[:, 0], asked.entities.shape[1]).log()
        for counts in graph.degree[asked.entities], graph.times_in(asked.entities, asked.places):
            yield from map(_squash, counts.aminmax(dim=1))

    def _listed(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Which of the cells are on the shortlist, and their entries in it."""
        entry = self._entry.view(-1).index_select(0, cells)
        listed = (entry >= 0).nonzero()[:, 0]
        return listed, entry[listed].long()

    def _gathered(self, entry: Tensor, values: Tensor, how: str) -> Tensor:
        total = values.new_zeros(self.ids.numel())
        return total.scatter_reduce_(0, entry, values, how).view_as(self.ids)


def of_log_probabilities(logs: Tensor) -> Iterator[Tensor]:
    logs = logs.clamp(min=LOWEST_LOG)
    yield (logs + 8) / 3
    yield (logs - logs.amax(1, keepdim=True)) / 3
    yield 3 * logs.exp()
    yield _squash(torch.searchsorted((-logs).sort().values, -logs), 1)


def _squash(amount: Tensor, unit: float = 0.3) -> Tensor:
    return (amount / unit).log1p_().div_(4)


def _best_and_mean(cosines: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    cosines = cosines * real
    return cosines.amax(2), cosines.sum(2) / real.sum(2).clamp(min=1)
