"""A trained model with its data and settings."""

__lazy_modules__ = ["kgzoo.report.page"]

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from io import BufferedIOBase
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.dropping import drop_unwanted
from kgzoo.data.entity_types import EntityTypes
from kgzoo.data.fact_table import FactTable
from kgzoo.data.loading import join_splits
from kgzoo.data.output import Content, write_file
from kgzoo.data.reading import Reading, SplitFacts
from kgzoo.data.rows import Rows
from kgzoo.data.source import ResolvedSource, Source, resolve_source, resolve_table
from kgzoo.data.statements import Statements
from kgzoo.data.table_files import TABLE_ENDINGS, check_output, write_table
from kgzoo.data.tables import ALIGNMENT, DOMAINS, describe_table
from kgzoo.data.vector_files import npz_writer
from kgzoo.distributed.files import write_together
from kgzoo.distributed.group import choose_group
from kgzoo.errors import KgzooError, unknown
from kgzoo.evaluation.evaluator import leakage_of, measure, measure_pairs
from kgzoo.evaluation.metrics import Evaluation
from kgzoo.evaluation.ranker import rank_facts
from kgzoo.inference.batches import answered_parts, arriving_rows
from kgzoo.inference.calibration import Calibration
from kgzoo.inference.candidates import CandidateList, candidate_labels
from kgzoo.inference.classification import classify
from kgzoo.inference.explanation import Explainer
from kgzoo.inference.fact_scores import score_facts, score_own_facts
from kgzoo.inference.links import likeliest_links
from kgzoo.inference.names import with_label_names, with_names
from kgzoo.inference.prediction import PredictOptions, Predictor, answer_table
from kgzoo.inference.questions import OPEN, by_label
from kgzoo.inference.values import ValueEstimator
from kgzoo.inference.vectors import entity_vectors, nearest_entities, relation_vectors
from kgzoo.model.model import Model
from kgzoo.model.task import needs_two_graphs
from kgzoo.registry.core_options import (
    COMMAND_OPTIONS,
    DEFAULT_MEMORY_MB,
    FILTERS,
    SLOTS,
    SPLITS,
    ReadOptions,
)
from kgzoo.registry.discovery import default_component
from kgzoo.registry.options import Option, fill
from kgzoo.registry.settings import Settings, resolve, user_options
from kgzoo.report.page import render_page
from kgzoo.runs.extension import extended_dataset, extended_model
from kgzoo.runs.storage import RUN_FOLDER, claimed, encode_run, read_run, run_folder, with_checksums
from kgzoo.training.trainer import History

log = logging.getLogger(__name__)

_REPORTED = 10
_TOP = Option("top", int, at_least=1)
_AMONG, _CANDIDATES, _TIES, _WHAT, _EPSILON, _MEMORY = (
    COMMAND_OPTIONS[name]
    for name in ("among", "candidates", "ties", "what", "epsilon", "memory_mb")
)


@dataclass(eq=False)
class Run:
    settings: Settings = field(repr=False)
    dataset: Dataset = field(repr=False)
    model: Model = field(repr=False)
    history: History = field(repr=False)
    versions: dict[str, str] = field(repr=False)
    path: Path | None = None
    is_extended: bool = field(default=False, repr=False)
    """Whether it answers from other facts than it was trained on."""

    def with_facts(
        self,
        facts: Source | None = None,
        *,
        names: Any = None,
        numbers: Any = None,
        **reader_options: Any,
    ) -> "Run":
        """A run that also knows these facts, without training. They may have new entities.

        So may `names`, which is how an entity with nothing but a text is added.
        """
        source = resolve_source(self.dataset if facts is None else facts, names, None, numbers)
        return self._extended(source, reader_options, keeps_own=True)

    def with_graph(
        self, graph: Source, *, names: Any = None, numbers: Any = None, **reader_options: Any
    ) -> "Run":
        """A run whose entities and splits are those of `graph`, without training."""
        return self._extended(resolve_source(graph, names, None, numbers), reader_options, False)

    def evaluate(
        self,
        data: Source | None = None,
        *,
        pairs: Source | None = None,
        split: str = "test",
        slots: str | Iterable[str] = SLOTS,
        filter: str = "fact",
        candidates: str = "all",
        ties: str = "mean",
        memory_mb: float = DEFAULT_MEMORY_MB,
        control: bool = True,
        progress: bool = True,
        **reader_options: Any,
    ) -> Evaluation:
        """Ranks a split of the run's own data, or of `data`. The facts of both count as known.

        With `candidates="type"`, an entity is ranked among those that share a type with it.
        With `pairs` of entities that are the same, each first one is ranked among the second ones.
        """
        if pairs is not None:
            matcher, parts = self._matcher, resolve_table(pairs)
            reading = self._reading(reader_options)
            ids = self.model.task.read_pairs(parts, reading, self.settings.train.equal_labels)
            protocol = {"ties": _TIES.check(ties), "data": describe_table(parts[0])}
            return measure_pairs(partial(matcher.ranks, ties=ties), *ids, protocol)
        wanted = [slot.strip() for slot in (slots.split(",") if isinstance(slots, str) else slots)]
        checks = [("split", split, SPLITS), ("filter", filter, FILTERS)]
        for what, name, choices in checks + [("slot", slot, SLOTS) for slot in wanted or [""]]:
            if name not in choices:
                raise unknown(what, name, choices)
        wanted = [slot for slot in SLOTS if slot in wanted]
        if self.model.is_new is not None and len(wanted) > 1:  # new entities have no vectors
            wanted = [slot for slot in wanted if slot != "relation"]
        types = self._types if _CANDIDATES.check(candidates) == "type" else None
        if types and self.model.sharded:
            raise KgzooError("--candidates type needs the run whole; evaluate it in one process")
        source = None if data is None else resolve_source(data, lone=split)
        reading = self._reading(source.options(reader_options) if source else reader_options)
        splits, known = self._facts_to_rank(source, split, reading)
        facts = splits[split].true
        if wanted == ["qualifier"] and not len(facts.qualifiers):
            raise KgzooError(f"the {split} facts have no qualifiers to rank")

        leakage = leakage_of(self.dataset, facts)
        counts = leakage.value_counts().to_dict()
        limits = [x for x in (self.model.task.candidates, "type" if types else None) if x]
        protocol = {
            "filter": filter,
            "ties": _TIES.check(ties),
            "candidates": " and ".join(limits) or "all",
            "split": split,
            "trained_on": self.settings.train.train_on,
            "reranker_fitted_on": self.model.reranking and (self.history.fitted_on or "train"),
            "held_out": not counts["learned"],
            "facts": counts,
            "slots": wanted,
            "data": (source or self.dataset).name,
            "device": str(self.model.device),
        }
        rank = partial(
            rank_facts,
            facts=facts,
            known=known,
            slots=wanted,
            filter=filter,
            memory_mb=_MEMORY.check(memory_mb),
            progress=progress,
            types=types,
            ties=ties,
        )
        job = self.dataset, facts, rank, protocol, leakage
        result = measure(self.model, *job)
        if control and (recipe := self.model.task.baseline):
            baseline = Model(resolve({"recipe": recipe}), self.dataset, self.model.device)
            result = replace(result, control=measure(baseline, *job))
        if len(splits[split].false) and not self.model.sharded:
            figures = classify(self.model, splits[split], splits.get("valid"), known)
            result = replace(result, classification=figures)
        if counts["learned"] and split != "train":
            log.warning(f"The run has learned {counts['learned']:,} of the {split} facts.")
        return result

    def predict(
        self,
        head: str = OPEN,
        relation: str = OPEN,
        tail: str = OPEN,
        qualifiers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        *,
        top: int = 10,
        include_known: bool = False,
        among: str = "all",
        candidates: CandidateList | None = None,
        type: str | Iterable[str] = (),
        probabilities: bool = False,
        explain: bool = False,
    ) -> pd.DataFrame:
        """The best labels for the one slot that is "?", out of all or of the `candidates`.

        On two domains, `among` may be "domain1", "domain2", or the "other" than the question's.
        With one or several of `type`, the answers are the entities that have any of those.
        `explain` adds the training facts that `support` each answer.
        """
        pairs = qualifiers.items() if isinstance(qualifiers, Mapping) else qualifiers
        labels = head, relation, tail, *(label for role, value in pairs for label in (role, value))
        question = Statements.of([[str(label).strip() for label in labels]])
        question = drop_unwanted(question, self._read_options, "the question", keep_rows=True)
        options = self._predict_options(
            top, include_known, among, candidates, type, probabilities, explain
        )
        return answer_table(self._predictor.answer(question.rows, options))

    def predict_many(self, questions: Source, **options: Any) -> pd.DataFrame:
        """As `predict`, for a file or DataFrame of facts that each have one "?"."""
        wishes, reading = self._batch_options(**options)
        rows = reading.statements(parts := resolve_table(questions)).rows
        try:
            return self._named(self._answered(wishes, rows))
        except KgzooError as error:
            raise KgzooError(f"{describe_table(parts[0])}: {error}") from None

    def predict_stream(self, questions: Source, **options: Any) -> Iterator[pd.DataFrame]:
        """The same in parts, also from a binary stream. A bad question gets an `error`."""
        wishes, reading = self._batch_options(**options)

        def read(source: Source) -> Rows:
            return reading.statements(resolve_table(source)).rows

        is_stream = isinstance(questions, BufferedIOBase)
        parts = arriving_rows(questions, read) if is_stream else iter([read(questions)])
        check, answer = (
            partial(self._predictor.check, options=wishes),
            partial(self._answered, wishes),
        )
        columns = [
            "question",
            "head",
            "relation",
            "tail",
            "qualifiers",
            *self._predictor.columns(wishes),
        ]
        return map(self._named, answered_parts(parts, check, answer, columns))

    def neighbours(self, label: str, *, top: int = 10, among: str = "all") -> pd.DataFrame:
        """The nearest entities, in the scorer's own geometry."""
        self._require_own_facts("finding neighbours")
        labels, label = self.dataset.vocabulary.entities, str(label).strip()
        nearest = nearest_entities(self._whole, labels, label, _TOP.check(top), _AMONG.check(among))
        return with_label_names(nearest, labels)

    def links(
        self,
        relation: str | None = None,
        *,
        top: int = 20,
        by_score: bool = False,
        relation_pairs: Source | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """The facts that the graph most likely lacks. On two domains, the best links between.

        Those come from the scorer with `by_score`, or when there are too few pairs to learn from.
        `relation_pairs` says which relations correspond, in place of what `matches` infers.
        """
        top = _TOP.check(top)
        if relation_pairs is not None:
            if by_score:
                raise KgzooError("the scorer takes no pairs of relations; leave out --by-score")
            rows = self._reading({}).pairs(resolve_table(relation_pairs)[0])
            return self._named(self._matcher.links(relation, top, rows))
        if not (self.dataset.domains or by_score):
            return self._analysed("links", top, relation, progress)
        if self._matcher.has_pairs and not by_score:
            return self._named(self._matcher.links(relation, top))
        return self._named(likeliest_links(self._whole, self.dataset, relation, top, progress))

    def audit(self, *, top: int = 20) -> pd.DataFrame:
        """The facts most likely to be wrong, each with a reason and a correction."""
        return self._analysed("audit", _TOP.check(top))

    def duplicates(self, *, top: int = 20) -> pd.DataFrame:
        """Pairs of entities that are probably the same."""
        return self._analysed("duplicates", _TOP.check(top))

    def matches(
        self, *, top: int = 20, relations: bool = False, epsilon: float | None = None
    ) -> pd.DataFrame:
        """Entities of domain 1 with their counterparts, the surest first, or else `relations`.

        With `epsilon`, or no pairs to learn from, it is a transport plan between the vectors, whose
        entropy has that weight as a share of the mean squared distance.
        """
        top = _TOP.check(top)
        if relations:
            return pd.DataFrame(self._matcher.relations(top))
        if epsilon is None and self._matcher.has_pairs:
            return self._named(self._matcher.entities(top))
        epsilon = _EPSILON.check(_EPSILON.default if epsilon is None else epsilon)
        return self._named(self.model.task.matches(self._whole, top, epsilon))

    def score(
        self,
        facts: Source | None = None,
        *,
        least: int | None = None,
        probabilities: bool = False,
        **reader_options: Any,
    ) -> pd.DataFrame:
        """The facts, or the run's own, in their order; or only the `least` plausible, worst first.

        `head_score` is the fact's score as an answer to a question for its head. It differs from
        `score` when heads are asked through reciprocal relations.
        """
        least = Option("least", int, default=None, at_least=1).check(least)
        calibration = self._calibration if probabilities else None
        if facts is None:
            return self._named(score_own_facts(self._whole, self.dataset, least, calibration))
        vocabulary = self.dataset.vocabulary
        reading = self._reading(reader_options, keeps_rows=True)
        table = reading.all_facts(resolve_table(facts), vocabulary)
        return self._named(score_facts(self._whole, vocabulary, table, least, calibration))

    def estimate(self, attribute: str | None = None) -> pd.DataFrame:
        """Each entity's estimated value of an attribute, or else each attribute's error."""
        self._require_own_facts("estimating values")
        estimator = ValueEstimator(self._whole, self.dataset)
        if attribute is None:
            return estimator.errors()
        return with_label_names(estimator.estimates(attribute), self.dataset.vocabulary.entities)

    def vectors(self, what: str = "entities", *, tangent: bool = False) -> pd.DataFrame:
        """A row for each label. On a manifold it is a point, or its `tangent` at the origin."""
        self._require_own_facts("listing vectors")
        words = self.dataset.vocabulary
        if _WHAT.check(what) == "entities":
            return entity_vectors(self._whole, words.entities, tangent)
        return relation_vectors(self._whole, words.relations, tangent)

    def export(
        self,
        out: str | PathLike[str],
        *,
        what: str = "entities",
        tangent: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Writes `vectors` as TSV, CSV or Parquet; or as npz, with both entities and relations."""
        check_output(path := Path(out), (".npz", *TABLE_ENDINGS), overwrite)

        def named(sort: str) -> pd.DataFrame:
            table = self.vectors(sort, tangent=tangent)
            return with_label_names(table, getattr(self.dataset.vocabulary, sort))

        if path.suffix.lower() != ".npz":
            write_table(named(what), path, overwrite=overwrite)
            return
        sorts = {"entity": "entities", "relation": "relations"}
        tables = {name: named(sort) for name, sort in sorts.items()}
        write_file(path, npz_writer(tables), overwrite)

    def report(
        self,
        out: str | PathLike[str],
        *,
        overwrite: bool = False,
        flaws: bool = True,
        **evaluation: Any,
    ) -> None:
        """Writes one HTML page. `evaluation` is for `evaluate`, by default on held-out facts.

        With `flaws`, it has the first rows of `links`, `audit` and `duplicates`.
        """
        self._require_own_facts("a report")
        check_output(path := Path(out), (".html", ".htm"), overwrite)
        wanted = user_options({"split": self.dataset.measured_split}) | user_options(evaluation)
        result = self.evaluate(**wanted) if wanted.keys() & {"split", "data"} else None
        title = self.path.resolve().name if self.path else "kgzoo run"
        parts = self.settings, self.dataset, self._whole, self.history, self.versions
        write_file(
            path,
            render_page(
                title, *parts, result, self._flaws() if flaws and not self.dataset.domains else {}
            ).encode(),
            overwrite,
        )

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        out = Path(path)

        def write(files: dict[str, Content]) -> None:
            RUN_FOLDER.replace(out, with_checksums(files), overwrite)

        with claimed(out, self.model.group):
            write_together(self.model.group, out, self.encode(), write)
        self.path = out

    def encode(self) -> dict[str, Content]:
        """The content of its files."""
        self._require_own_facts("saving")
        return encode_run(self.settings, self.dataset, self.model, self.history, self.versions)

    def _extended(
        self, source: ResolvedSource, options: Mapping[str, Any], keeps_own: bool
    ) -> "Run":
        reading = self._reading(source.options(options))
        dataset = extended_dataset(self.dataset, source, self.settings, reading, keeps_own)
        model = extended_model(self._whole, self.dataset, dataset, self.settings)
        return Run(self.settings, dataset, model, self.history, self.versions, is_extended=True)

    def _analysed(self, purpose: str, *arguments: Any) -> pd.DataFrame:
        if self.dataset.domains:
            raise KgzooError(f"{purpose} is for one graph; for two domains, see links and matches")
        return self._named(default_component("analysis", purpose).load()(self, *arguments))

    def _flaws(self) -> dict[str, pd.DataFrame]:
        """None for a graph that is too small or too large for them."""
        try:
            return {
                "links": self.links(top=_REPORTED),
                "audit": self.audit(top=_REPORTED),
                "duplicates": self.duplicates(top=_REPORTED),
            }
        except KgzooError as error:
            log.info(f"The report lists no flaws: {error}.")
            return {}

    def _require_own_facts(self, purpose: str) -> None:
        if self.is_extended:
            raise KgzooError(f"{purpose} needs a run that is trained on its facts; see --continue")

    @property
    def _whole(self) -> Model:
        if self.model.sharded:
            raise KgzooError("this run is divided among processes; kgzoo.load opens it whole")
        return self.model

    @cached_property
    def _matcher(self) -> Any:
        if not self.dataset.domains:
            raise needs_two_graphs("matching or linking graphs")
        return default_component("analysis", "matches").load()(self)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self._whole, self.dataset)

    @cached_property
    def _types(self) -> EntityTypes:
        return EntityTypes.of(self.dataset.vocabulary.entities)

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return with_names(table, self.dataset.vocabulary)

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self._whole, self.dataset)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._whole, self.dataset, self.settings)

    @cached_property
    def _read_options(self) -> ReadOptions:
        return fill(ReadOptions, self.settings.values)

    def _answered(self, options: PredictOptions, questions: Rows) -> pd.DataFrame:
        answers = self._predictor.answer(questions, options)
        return answer_table(answers, by_label(self.dataset.vocabulary, questions))

    def _batch_options(
        self,
        top: int = 10,
        include_known: bool = False,
        among: str = "all",
        candidates: CandidateList | None = None,
        type: str | Iterable[str] = (),
        probabilities: bool = False,
        explain: bool = False,
        **reader_options: Any,
    ) -> tuple[PredictOptions, Reading]:
        reading = self._reading(reader_options, keeps_rows=True)
        given = top, include_known, among, candidates, type, probabilities, explain
        return self._predict_options(*given, reading), reading

    def _predict_options(
        self,
        top: int,
        known: bool,
        among: str,
        listed: CandidateList | None,
        types: str | Iterable[str],
        calibrated: bool,
        explain: bool,
        reading: Reading | None = None,
    ) -> PredictOptions:
        labels, of_types = None, None
        if listed is not None:
            reading = (reading or Reading({})).for_other_tables()
            labels = candidate_labels(listed, self.dataset.vocabulary, reading)
        if wanted := [types] if isinstance(types, str) else list(types):
            of_types = self._types.having_any(self._types.labels[x.strip()] for x in wanted)
        calibration = self._calibration if calibrated else None
        explainer = self._explainer if explain else None
        return PredictOptions(
            _TOP.check(top), known, _AMONG.check(among), labels, of_types, calibration, explainer
        )

    def _reading(self, options: Mapping[str, Any], keeps_rows: bool = False) -> Reading:
        """Other files lose what the run's own lost, and usually have their format."""
        values = resolve(asdict(self._read_options) | user_options(options)).values
        return Reading.after(self.dataset, values, self.settings.values.get("format"), keeps_rows)

    def _facts_to_rank(
        self, source: ResolvedSource | None, split: str, reading: Reading
    ) -> tuple[dict[str, SplitFacts], FactTable]:
        """The splits, with the run's own `valid` if the source has none, and all true facts."""
        splits = own = _by_split(self.dataset.splits, self.dataset.false_facts)
        if source:
            # Two domains' own files may have labels that only training could tell apart.
            skipped = (ALIGNMENT, *DOMAINS) if self.dataset.domains else (ALIGNMENT,)
            tables = {
                name: reading.facts(name, parts, self.dataset.vocabulary)
                for name, parts in source.tables.items()
                if name not in skipped
            }
            splits = _by_split(*join_splits(tables))
        if split not in splits:
            others = f", only {' and '.join(splits)}" if splits else ""
            owner = source.name if source else "the run"
            raise KgzooError(f"{owner} has no {split} split{others}; see --split and --data")
        known = [each.true for each in [*own.values(), *(splits.values() if source else ())]]
        return own | splits, FactTable.concat(known)


def _by_split(
    true: Mapping[str, FactTable], false: Mapping[str, FactTable]
) -> dict[str, SplitFacts]:
    return {x: SplitFacts(own, false.get(x, own[own.offsets[:0]])) for x, own in true.items()}


def load(path: str | PathLike[str], *, device: str = "auto", distributed: bool = False) -> Run:
    """The run saved at `path`. With `distributed`, `torchrun`'s processes evaluate it together."""
    return Run(*read_run(run_folder(Path(path)), *choose_group(device, distributed)), Path(path))
