"""The best candidates for questions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.rows import Rows
from kgzoo.data.table_files import statement_table
from kgzoo.evaluation.scoring import CandidateScorer
from kgzoo.inference.calibration import Calibration, log_odds
from kgzoo.inference.candidate_scores import candidate_scores
from kgzoo.inference.candidates import by_pool
from kgzoo.inference.explanation import Explainer
from kgzoo.inference.questions import group_questions
from kgzoo.model.known import EntailedFacts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries

Columns = dict[str, np.ndarray]

_COLUMNS = "label", "name", "score", "probability", "known", "support"


@dataclass(frozen=True)
class PredictOptions:
    top: int
    include_known: bool
    among: str
    candidates: list[str] | None
    of_types: Tensor | None
    """The ascending ids of the entities that have a wanted type."""
    calibration: Calibration | None
    explainer: Explainer | None


class Predictor:
    def __init__(self, model: Model, dataset: Dataset) -> None:
        self._model, self._words = model, dataset.vocabulary
        self._known = EntailedFacts(dataset.known.to(model.device))

    def check(self, questions: Rows, options: PredictOptions) -> None:
        """Raises what `answer` would for a question's own fault."""
        model, words = self._model, self._words
        for _, queries in group_questions(words, questions, model.device):
            list(
                by_pool(model, words, queries, options.among, options.candidates, options.of_types)
            )
            CandidateScorer(model, queries)

    def columns(self, options: PredictOptions) -> list[str]:
        has_names = self._words.entities.metadata.names or self._words.relations.metadata.names
        optional = {
            "name": has_names,
            "probability": options.calibration,
            "support": options.explainer,
        }
        return [name for name in _COLUMNS if optional.get(name, True)]

    @torch.inference_mode()
    def answer(self, questions: Rows, options: PredictOptions) -> Columns:
        """A row for each answer, in order of `question`, and the best first."""
        model, words = self._model, self._words
        parts: list[Columns] = []
        for rows, queries in group_questions(words, questions, model.device):
            for mine, pool in by_pool(
                model, words, queries, options.among, options.candidates, options.of_types
            ):
                parts += self._answers(rows[mine], queries[mine], pool, options)
        if len(parts) == 1:
            return parts[0]
        if any("name" in part for part in parts):  # perhaps only the relations have names
            parts = [{"name": np.full(len(part["label"]), None), **part} for part in parts]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        order = columns["question"].argsort(kind="stable")
        return {name: column[order] for name, column in columns.items()}

    def _answers(
        self, rows: Tensor, queries: Queries, pool: Tensor | None, options: PredictOptions
    ) -> Iterator[Columns]:
        words, calibration = self._words, options.calibration
        labels = words.relations if queries.slot == "relation" else words.entities
        names = labels.names
        # A probability depends on all the candidates, whichever of them may be listed.
        scored = queries if calibration else replace(queries, pool=pool)
        for chunk, ids, scores, known in candidate_scores(self._model, scored, self._known):
            unknown = scores.masked_fill(known, -torch.inf)
            listed = scores if options.include_known else unknown
            if calibration and pool is not None:
                listed = listed.masked_fill(~torch.isin(ids, pool), -torch.inf)
            best = _best(listed, options.top)
            found = {"question": rows[chunk][best[0]], "score": scores[best], "known": known[best]}
            columns = {name: values.cpu().numpy() for name, values in found.items()}
            columns["label"] = np.array([names[index] for index in ids[best[1]].tolist()], object)
            if known_as := labels.metadata.names:
                columns["name"] = np.array(list(map(known_as.get, columns["label"])), object)
            if calibration:
                odds = log_odds(unknown)[best]
                columns["probability"] = calibration.of_answers(queries.slot, odds)
            if explainer := options.explainer:
                columns["support"] = explainer.support(queries[chunk], best[0], ids[best[1]])
            yield columns


def _best(scores: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """Rows and columns of each row's highest finite scores. Of equals, the first are taken."""
    values, columns = scores.topk(min(top + 1, scores.shape[1]))
    if (tied := (values.diff() == 0).any(1)).any():  # which `topk` puts in no certain order
        ordered = scores[tied].argsort(dim=1, descending=True, stable=True)
        columns[tied] = ordered[:, : columns.shape[1]]
    rows, places = (values[:, :top] > -torch.inf).nonzero().unbind(1)
    return rows, columns[rows, places]


def answer_table(answers: Columns, questions: Rows | None = None) -> pd.DataFrame:
    """With `questions`, each answer comes after its question's number, from 1, and labels."""
    table = pd.DataFrame({name: answers[name] for name in _COLUMNS if name in answers}, copy=False)
    if questions is None:
        return table
    asked = statement_table(questions).iloc[answers["question"]].reset_index(drop=True)
    return pd.concat([pd.Series(answers["question"] + 1, name="question"), asked, table], axis=1)
