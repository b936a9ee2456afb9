"""Facts that the user has marked as false, as negatives."""

import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from kgzoo.data.fact_table import FactTable, group_rows
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot


class FalseFacts:
    """Each must score below a true fact that answers the same question, or as near one as exists.

    A pair is compared, since under most losses a question's scores can all move together.
    """

    def __init__(self, model: Model, false: FactTable) -> None:
        self._model = model
        true, false = (model.with_reciprocals(x.to(model.device)) for x in (model.train, false))
        self._facts, self._true_count = FactTable.concat([true, false]), len(true)
        self._width = int(self._facts.widths.max())
        # A false fact's partners are `_partners[start : start + count]`.
        partners: list[Tensor] = []
        self._starts = false.offsets.new_zeros(len(false))
        self._counts = torch.zeros_like(self._starts)
        head, relation, tail = self._facts.triples.unbind(1)
        for same in [relation * 0], [relation], [relation, tail], [relation, head]:
            of_true, of_false = group_rows(torch.stack(same, 1)).tensor_split([len(true)])
            keys, order = of_true.sort()
            starts = torch.searchsorted(keys, of_false)
            counts = torch.searchsorted(keys, of_false, right=True) - starts
            self._starts = (starts + len(partners) * len(true)).where(counts > 0, self._starts)
            self._counts = counts.where(counts > 0, self._counts)
            partners.append(order)
        self._partners = torch.cat(partners)

    def draw(self, batch_size: int) -> Queries:
        """True facts, then as many false ones. In an epoch each false one comes about once."""
        count = math.ceil(batch_size * len(self._starts) / self._true_count)
        count, device = min(count, max(1, batch_size)), self._model.device
        false = torch.randint(len(self._starts), (count,), device=device)
        picks = self._starts[false] + torch.randint_like(false, 2**62) % self._counts[false]
        rows = torch.cat([self._partners[picks], self._true_count + false])
        return open_slot(self._facts, rows, "tail", self._width)

    def loss(self, pairs: Queries) -> Tensor:
        true, false = self._model.score(pairs, pairs.answers).reshape(2, -1)
        return softplus(false - true).sum()
