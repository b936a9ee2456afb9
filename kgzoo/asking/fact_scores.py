"""The scores of given facts."""

import numpy as np
import pandas as pd
import torch

from kgzoo.asking.calibration import Calibration
from kgzoo.asking.plausibility import plausibility
from kgzoo.data.dataset import Dataset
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
    """Indexed by each fact's row in `facts`."""
    figures, order = {}, torch.arange(len(facts), device="cpu")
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
    return table.assign(score=score, head_score=head_score, **figures).set_index(order.numpy())


def score_own_facts(
    model: Model, dataset: Dataset, least: int | None, calibration: Calibration | None
) -> pd.DataFrame:
    """With each fact's `split`, since a fact that was not learned looks less plausible."""
    table = score_facts(
        model, dataset.vocabulary, dataset.facts(*dataset.splits), least, calibration
    )
    splits = np.repeat(list(dataset.splits), list(map(len, dataset.splits.values())))
    return table.assign(split=splits[table.index]).reset_index(drop=True)
