"""How often each pattern has reached the answer."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kgzoo_patterns.learning import take_saved_sizes
from kgzoo_patterns.places import find

# Every pattern starts with this many misses, so that one lucky hit says little.
_DOUBT = 4
_MERGED_AT = 2**23


class PatternPrecision(nn.Module):
    patterns: Tensor
    rates: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("patterns", torch.zeros(0, dtype=torch.long))
        self.register_buffer("rates", torch.zeros(1))
        self.register_load_state_dict_pre_hook(take_saved_sizes)  # type: ignore[no-untyped-call]

    def count(self, trials: Iterable[tuple[Tensor, Tensor]]) -> None:
        """From patterns that voted, each with whether it reached the answer."""
        parts, waiting = [(self.patterns[:0], self.rates.new_zeros(0, 2))], 0
        for patterns, hits in trials:
            parts.append((patterns, torch.stack([hits, torch.ones_like(hits)], 1)))
            if (waiting := waiting + len(patterns)) > _MERGED_AT:
                parts, waiting = [_merged(parts)], 0
        patterns, counts = _merged(parts)
        hits, tries = counts.unbind(1)
        self.patterns = patterns[hits > 0]
        self.rates = pad((hits / (tries + _DOUBT))[hits > 0], (0, 1))

    def forward(self, patterns: Tensor) -> Tensor:
        return self.rates[find(self.patterns, patterns)]


def _merged(parts: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    patterns, places = torch.cat([part[0] for part in parts]).unique(return_inverse=True)
    counts = torch.cat([part[1] for part in parts])
    return patterns, counts.new_zeros(len(patterns), 2).index_add_(0, places, counts)
