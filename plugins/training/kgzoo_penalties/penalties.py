"""N3 (Lacroix et al. 2018) and DURA (Zhang et al. 2020), for any scorer."""

import torch
from torch import Tensor

from kgzoo import Facts, KgzooError, Penalty, Scorer, Table


class N3(Penalty):
    """`Σ |x|³` over every row of numbers that a fact's score looks up."""

    traceable = True

    def __call__(self, scorer: Scorer, facts: Facts) -> Tensor:
        _, lookups = _score_with_lookups(scorer, facts)
        cubes = [table.squares(rows).pow(1.5).sum() for table, rows in lookups if rows.dim() > 2]
        return self.options.penalty_weight * torch.stack(cubes).sum()


class Dura(Penalty):
    """`‖h‖² + ‖t‖² + ‖hR‖² + ‖Rt‖²`. In a bilinear score, hR and Rt are the ends' gradients."""

    traceable = True

    def __call__(self, scorer: Scorer, facts: Facts) -> Tensor:
        scores, lookups = _score_with_lookups(scorer, facts)
        ends = [rows for table, rows in lookups if table is scorer.entities]
        if not scorer.is_bilinear or not ends:
            raise KgzooError("dura is for bilinear scorers of entities' vectors; try --penalty n3")
        moved = torch.autograd.grad(scores.sum(), ends, create_graph=True)
        squares = [each.square().sum() for each in (*ends, *moved)]
        return self.options.penalty_weight * torch.stack(squares).sum()


def _score_with_lookups(scorer: Scorer, facts: Facts) -> tuple[Tensor, list[tuple[Table, Tensor]]]:
    lookups: list[tuple[Table, Tensor]] = []
    hooks = [
        table.register_forward_hook(lambda own, _, rows: lookups.append((own, rows)))
        for table in scorer.modules()
        if isinstance(table, Table)
    ]
    try:
        return scorer.score(facts), lookups
    finally:
        for hook in hooks:
            hook.remove()
