"""What entities' numbers and dates say about a candidate."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgzoo import entity_values
from kgzoo_patterns.path_network import Surroundings
from kgzoo_patterns.subgraphs import Questions

_MOST_ATTRIBUTES, _PAIRS, _FEWEST_LINKS, _MOST_LINKS = 48, 4, 12, 5000
# In units of a normal score.
_BANDWIDTHS = 0.05, 0.25


class Quantities:
    """An attribute is one that the user gave, a relation whose tails are numbers, or an entity's
    own value if its label is a number. Values become normal scores, so no unit matters.

    For each kind of link, the pairs of attributes that correlate most between its two ends give a
    likelihood ratio. A director's birth year, say, makes some release dates likelier than others.
    """

    def __init__(
        self,
        around: Surroundings,
        labels: Sequence[str],
        numbers: Mapping[str, Mapping[str, float]],
    ) -> None:
        graph = around.graph
        own = entity_values(labels, graph.members[:, 0])
        uses = Counter(name for values in numbers.values() for name in values)
        columns = [
            own.new_tensor([numbers.get(label, {}).get(name, torch.nan) for label in labels])
            for name, _ in uses.most_common(_MOST_ATTRIBUTES)
        ]
        places, heads, tails = around.places[:, 1], *graph.members[:, :2].T
        numeric = places[own[tails].isfinite()].bincount()
        sources = [-1] * (1 + len(columns))
        for place in numeric.argsort(descending=True, stable=True)[:_MOST_ATTRIBUTES].tolist():
            if numeric[place] >= _FEWEST_LINKS:
                rows = (places == place) & own[tails].isfinite()
                means = torch.full_like(own, torch.nan)
                means.scatter_reduce_(0, heads[rows], own[tails[rows]], "mean", include_self=False)
                columns.append(means)
                sources.append(place)
        self._values = torch.stack([_normal_scores(x) for x in (own, *columns)], 1).to(graph.share)
        self.has_any = bool(self._values.isfinite().any())
        self._pairs = places.new_zeros(around.population, _PAIRS, 2)
        self._fits = self._values.new_full((around.population, _PAIRS, 5), torch.nan)
        if self.has_any:
            self._correlate(around, places.new_tensor(sources))

    def _correlate(self, around: Surroundings, sources: Tensor) -> None:
        graph = around.graph
        places, order = around.places[graph.fact, graph.end].sort(stable=True)
        places, sizes = places.unique_consecutive(return_counts=True)
        for place, links in zip(places.tolist(), order.split(sizes.tolist()), strict=True):
            links = links[:: 1 + len(links) // _MOST_LINKS]
            given = self._values[graph.members[graph.fact[links], graph.start[links]]]
            answers = self._values[graph.target[links]]
            # The attribute that a relation itself supplies is missing when that is asked for.
            given[:, sources == place] = answers[:, sources == place + 1 - place % 2 * 2] = (
                torch.nan
            )
            self._pairs[place], self._fits[place] = _best_regressions(given, answers)

    def features(self, questions: Questions, ids: Tensor, logs: Tensor) -> Iterator[Tensor]:
        """For the candidates `ids`, whose log-probabilities so far are `logs`."""
        pairs, fits = self._pairs[questions.open, None], self._fits[questions.open, None]
        given = self._values[questions.entities[:, :1, None], pairs[..., 0]]
        own = self._values[ids[..., None], pairs[..., 1]]
        slope, offset, error, mean, spread = fits.unbind(3)
        ratios = _log_cauchy(own - slope * given - offset, error) - _log_cauchy(own - mean, spread)
        yield ratios.nansum(2) / 2
        yield ratios[..., 0].nan_to_num() / 2
        yield ratios.isfinite().sum(2) / _PAIRS

        # A value is likelier if those near it are: 1998 gains from 1999.
        values = self._values[ids, 0]
        yield values.isfinite()
        gaps = (values[:, :, None] - values[:, None]).square_()
        for bandwidth in _BANDWIDTHS:
            kernel = (1 + gaps / bandwidth**2).pow_(-2).nan_to_num_()
            smooth = (kernel @ logs.exp()[..., None])[..., 0] / kernel.sum(2).clamp(min=1)
            yield (smooth * 1e3).log1p() / 3


def _normal_scores(values: Tensor) -> Tensor:
    present = values[values.isfinite()].sort().values
    ranks = sum(torch.searchsorted(present, values, right=side) for side in (False, True))
    scores: Tensor = torch.special.ndtri((ranks + 1) / (2 * len(present) + 2))
    return scores.where(values.isfinite(), torch.nan)


def _best_regressions(given: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    """Pairs of columns, each with its slope, offset and error, and the answers' mean and spread."""
    has_x, has_y = given.isfinite().to(given).T, answers.isfinite().to(given)
    x, y, count = given.nan_to_num().T, answers.nan_to_num(), has_x @ has_y
    mean_x, mean_y = x @ has_y / count, has_x @ y / count
    variance_x = (x.square() @ has_y / count - mean_x**2).clamp(min=1e-3)
    variance_y = (has_x @ y.square() / count - mean_y**2).clamp(min=1e-3)
    slope = (x @ y / count - mean_x * mean_y) / variance_x
    error = (variance_y - slope**2 * variance_x).clamp(min=1e-3)
    gain = (count * (variance_y / error).log()).nan_to_num() * (count >= _FEWEST_LINKS)
    gains, best = pad(gain.flatten(), (0, _PAIRS)).topk(_PAIRS)
    best = best.clamp(max=gain.numel() - 1)
    fits = torch.stack([slope, mean_y - slope * mean_x, error.sqrt(), mean_y, variance_y.sqrt()], 2)
    pairs = torch.stack([best // len(gain), best % len(gain)], 1)
    return pairs, fits.flatten(0, 1)[best].where(gains[:, None] > _FEWEST_LINKS, torch.nan)


def _log_cauchy(deviation: Tensor, spread: Tensor) -> Tensor:
    return -(deviation / (0.6 * spread)).square().log1p() - spread.log()
