"""The scores of given facts."""

import math

import pandas as pd
import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.table_files import statement_table
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.evaluation.scoring import score_each
from kgzoo.inference.calibration import Calibration
from kgzoo.inference.plausibility import plausibility
from kgzoo.model.model import Model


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
    """Each split gives its share of the `least`, or the facts not learned would crowd the list."""
    tables, total = [], sum(map(len, dataset.splits.values()))
    for split, facts in dataset.splits.items():
        share = least and math.ceil(least * len(facts) / total)
        table = score_facts(model, dataset.vocabulary, facts, share, calibration)
        tables.append(table.assign(split=split))
    table = pd.concat(tables, ignore_index=True)
    return table.nsmallest(least, "plausibility").reset_index(drop=True) if least else table
