"""The training facts that support answers."""

import numpy as np
import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.model.reranking import Reranker, Reranking
from kgzoo.ops.random_stream import PrivateRandomStream
from kgzoo.registry.settings import Settings, resolve
from kgzoo.training.fitter import fitter_for


class Explainer:
    """A run without a fitted reranker that explains gets one for that, the same every time."""

    def __init__(self, model: Model, dataset: Dataset, settings: Settings) -> None:
        self._train, self._words = dataset.splits["train"], dataset.vocabulary
        chosen = settings.uses("reranker") and settings.component("reranker").load()
        if not chosen or chosen.explain is Reranker.explain:
            model, settings = model.without_reranker(), resolve({})
        self._reranking = model.reranking or _unfitted(model, settings)

    def support(self, queries: Queries, rows: Tensor, answers: Tensor) -> np.ndarray:
        """For each answer to the query in its row: its reasons, each a chance and some facts."""
        support = np.empty(len(rows), object)
        for row in rows.unique().tolist():
            mine = (rows == row).nonzero()[:, 0]
            found = self._reranking.explain(queries[row : row + 1], answers[mine])
            for place, reasons in zip(mine.tolist(), found, strict=True):
                support[place] = [{"chance": x, **self._facts(facts)} for x, facts in reasons]
        return support

    def _facts(self, rows: tuple[int, ...]) -> dict[str, list[list[str]]]:
        facts = list(map(list, self._words.decode(self._train[torch.tensor(rows, device="cpu")])))
        names = list(map(self._words.names_in, facts))
        return {"facts": facts} if names == facts else {"facts": facts, "names": names}


@torch.no_grad()
def _unfitted(model: Model, settings: Settings) -> Reranking:
    with PrivateRandomStream():
        model = model.with_reranker(settings.create("reranker", model.blueprint))
        fitter_for(settings).study(model, progress=True)
    assert model.reranking
    return model.reranking
