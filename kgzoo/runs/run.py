"""A trained model with its data and settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import Reader
from kgzoo.data.source import join_splits, read_facts
from kgzoo.data.tables import ALIGNMENT, DOMAINS, Source, Table, describe_source, find_tables
from kgzoo.errors import KgzooError, unknown
from kgzoo.model.device import choose_device
from kgzoo.model.model import Model
from kgzoo.ranking.evaluation import Evaluation
from kgzoo.ranking.ranker import rank_facts
from kgzoo.registry.core_options import (
    AMONG,
    DEFAULT_MATCH_EPSILON,
    DEFAULT_MEMORY_MB,
    FILTERS,
    SLOTS,
    SPLITS,
)
from kgzoo.registry.options import Option
from kgzoo.registry.settings import CONTROL_RECIPE, Settings, resolve
from kgzoo.runs import prediction
from kgzoo.runs.links import likeliest_links
from kgzoo.runs.matches import likeliest_matches
from kgzoo.runs.measuring import measure
from kgzoo.runs.storage import RUN_FOLDER, encode_run, read_run
from kgzoo.training.trainer import History

_TOP = Option("top", int, at_least=1)
_EPSILON = Option("epsilon", float, at_least=1e-6)


@dataclass(eq=False)
class Run:
    settings: Settings = field(repr=False)
    dataset: Dataset = field(repr=False)
    model: Model = field(repr=False)
    history: History = field(repr=False)
    versions: dict[str, str] = field(repr=False)
    path: Path | None = None

    def evaluate(
        self,
        data: Source | None = None,
        *,
        split: str = "test",
        slots: str | Iterable[str] = SLOTS,
        filter: str = "fact",
        memory_mb: float = DEFAULT_MEMORY_MB,
        control: bool = True,
        progress: bool = True,
        **reader_options: Any,
    ) -> Evaluation:
        """Ranks a split of the run's own data, or of `data`. The facts of both count as known."""
        wanted = [slot.strip() for slot in (slots.split(",") if isinstance(slots, str) else slots)]
        checks = [("split", split, SPLITS), ("filter", filter, FILTERS)]
        for what, name, choices in checks + [("slot", slot, SLOTS) for slot in wanted or [""]]:
            if name not in choices:
                raise unknown(what, name, choices)
        if not 1 <= memory_mb < float("inf"):
            raise KgzooError(f"--memory-mb must be at least 1, not {memory_mb}")
        wanted = [slot for slot in SLOTS if slot in wanted]
        facts, known = self._facts_to_rank(data, split, self._reader(reader_options))
        if wanted == ["qualifier"] and not len(facts.qualifiers):
            raise KgzooError(f"the {split} facts have no qualifiers to rank")

        protocol = {
            "filter": filter,
            "ties": "mean",
            "candidates": "domain" if self.dataset.domains else "all",
            "split": split,
            "trained_on": "train",
            "slots": wanted,
            "data": self.dataset.name if data is None else describe_source(data),
            "device": str(self.model.device),
        }
        rank = partial(
            rank_facts,
            facts=facts,
            known=known,
            slots=wanted,
            filter=filter,
            memory_mb=memory_mb,
            progress=progress,
        )
        result = measure(self.model, self.dataset, facts, rank, protocol)
        if control and self.dataset.domains:
            counting = Model(resolve({"recipe": CONTROL_RECIPE}), self.dataset, self.model.device)
            result = replace(result, control=measure(counting, self.dataset, facts, rank, protocol))
        return result

    def predict(
        self,
        head: str = prediction.OPEN,
        relation: str = prediction.OPEN,
        tail: str = prediction.OPEN,
        qualifiers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        *,
        top: int = 10,
        include_known: bool = False,
        among: str = "all",
    ) -> pd.DataFrame:
        """The best labels for the one slot that is "?". Train and valid facts are `known`.

        On two domains, `among` may be "domain1", "domain2", or the "other" than the question's.
        """
        if among not in AMONG:
            raise unknown("--among", among, AMONG)
        pairs = qualifiers.items() if isinstance(qualifiers, Mapping) else qualifiers
        labels = [
            head,
            relation,
            tail,
            *(label for role, value in pairs for label in (role, value)),
        ]
        statement = [str(label).strip() for label in labels]
        return prediction.predict(
            self.model, self.dataset, statement, _TOP.check(top), include_known, among
        )

    def links(
        self, relation: str | None = None, *, top: int = 20, progress: bool = True
    ) -> pd.DataFrame:
        """The best-scoring triples between the two domains, other than validation facts."""
        return likeliest_links(self.model, self.dataset, relation, _TOP.check(top), progress)

    def matches(self, *, top: int = 20, epsilon: float = DEFAULT_MATCH_EPSILON) -> pd.DataFrame:
        """Entities of domain 1 with their partners under the transport plan, the surest first.

        `epsilon` is the plan's entropy weight, as a share of the mean squared distance.
        """
        labels = self.dataset.vocabulary.entities.names
        return likeliest_matches(self.model, labels, _TOP.check(top), _EPSILON.check(epsilon))

    def score(self, facts: Table, **reader_options: Any) -> pd.DataFrame:
        """The facts in their order, each with its `score`.

        `head_score` is the fact's score as an answer to a question for its head. It differs from
        `score` when heads are asked through reciprocal relations.
        """
        vocabulary = self.dataset.vocabulary
        table = read_facts(facts, self._reader(reader_options), vocabulary)
        return prediction.score_facts(self.model, vocabulary, table)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        files = encode_run(self.settings, self.dataset, self.model, self.history, self.versions)
        RUN_FOLDER.write(Path(path), files, overwrite)
        self.path = Path(path)

    def _reader(self, options: Mapping[str, Any]) -> Reader:
        """Other files are taken to have the format of the run's own."""
        format = options.get("format") or self.settings.values["format"]
        reader: Reader = resolve({**options, "format": format}).create("format")
        return reader

    def _facts_to_rank(
        self, data: Source | None, split: str, reader: Reader
    ) -> tuple[FactTable, FactTable]:
        splits, known = self.dataset.splits, list(self.dataset.splits.values())
        if data is not None:
            # Two domains' own files may have labels that only training could tell apart.
            own = (ALIGNMENT, *DOMAINS) if self.dataset.domains else (ALIGNMENT,)
            splits = join_splits(
                {
                    name: read_facts(table, reader, self.dataset.vocabulary)
                    for name, table in find_tables(data, lone=split).items()
                    if name not in own
                }
            )
            known += splits.values()
        if split not in splits:
            owner = "the run" if data is None else describe_source(data)
            others = f", only {' and '.join(splits)}" if splits else ""
            raise KgzooError(f"{owner} has no {split} split{others}; see --split and --data")
        return splits[split], FactTable.concat(known)


def load(path: str | PathLike[str], *, device: str = "auto") -> Run:
    """The run saved at `path`."""
    return Run(*read_run(Path(path), choose_device(device)), Path(path))
