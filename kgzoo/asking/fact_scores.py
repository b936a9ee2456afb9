"""The scores of given facts."""

import pandas as pd
import torch

from kgzoo.asking.calibration import Calibration
from kgzoo.asking.plausibility import plausibility
from kgzoo.data.fact_table import FactTable
from kgzoo.data.table_files import statement_table
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.model.model import Model
from kgzoo.ranking.scoring import score_each


def score_facts(
    model: Model,
    vocabulary: Vocabulary,
    facts: FactTable,
    least: int | None,
    calibration: Calibration | None,
) -> pd.DataFrame:
    figures = {}
    if least or calibration:
        plausible = plausibility(model, facts).cpu()
        if least:
            plausible, order = (each[:least] for each in torch.sort(plausible, stable=True))
            facts = facts[order]
        figures["plausibility"] = plausible.numpy()
        if calibration:
            figures["probability"] = calibration.of_facts(plausible)
    on_device = facts.to(model.device)
    score, head_score = (
        score_each(model, on_device, slot).cpu().numpy() for slot in ("tail", "head")
    )
    table = statement_table(vocabulary.decode(facts))
    return table.assign(score=score, head_score=head_score, **figures)
