"""Evidence as sentences that a person can check against the graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch

from kgzoo import FactTable, Vocabulary, statement_table
from kgzoo_quality.arrays import Ints
from kgzoo_quality.evidence import DOUBT, Evidence
from kgzoo_quality.graph import MOST_LINKS

_MOST_SENTENCES = 2
_RARE = 0.15
_FAR = 1.0  # in standard deviations of the attribute


class Wording:
    def __init__(self, words: Vocabulary, evidence: Evidence) -> None:
        self._words, self._evidence, self._links = words, evidence, evidence.links
        self._relations = [
            x.metadata.names.get(y, y) for x in (words.relations, words.roles) for y in x.names
        ]

    def table(self, edges: Ints) -> pd.DataFrame:
        entities, relations = self._words.entities.names, self._words.relations.names
        rows = [(entities[head], relations[each], entities[tail]) for head, each, tail in edges]
        return pd.DataFrame(rows, columns=["head", "relation", "tail"])

    def facts(self, facts: FactTable, rows: Ints) -> pd.DataFrame:
        table = statement_table(self._words.decode(facts[torch.from_numpy(rows)]))
        return table if len(facts.qualifiers) else table.drop(columns="qualifiers")

    def support(self, edges: Ints) -> list[str]:
        """For each missing edge, the rules that speak most for it."""
        ranked = (sorted(self._rules_for(*edge), reverse=True) for edge in edges)
        return [" ".join(x for _, x in own[:_MOST_SENTENCES]) for own in ranked]

    def carried_over(self, facts: Ints, links: Ints) -> Iterator[str]:
        """Each link is its fact with the match of one end put in."""
        for (head, relation, tail), link in zip(facts, links, strict=True):
            old, new = (head, link[0]) if head != link[0] else (tail, link[2])
            labels = self._words.entities.names
            fact = self._fact(head, 2 * relation, tail)
            yield f"{fact} is a fact in one graph only, and {labels[old]} matches {labels[new]}."

    def doubts(self, edges: Ints) -> list[str]:
        features = self._evidence.features(edges).to_dict("records")
        found = (list(self._against(edge, own)) for edge, own in zip(edges, features, strict=True))
        return [
            " ".join(own[:_MOST_SENTENCES]) or self._weak(x)
            for own, x in zip(found, features, strict=True)
        ]

    def correction(self, edge: Ints, better: Ints | None) -> str:
        """Without a `better` edge, the fact is best removed."""
        is_qualifier = edge[1] >= len(self._words.relations)
        if better is None:
            return (
                f"remove the qualifier {self._relations[edge[1]]}" if is_qualifier else "remove it"
            )
        if (better == edge[::-1]).all():
            return "swap its head and tail"
        if better[1] != edge[1]:
            return f"replace {self._relations[edge[1]]} with {self._relations[better[1]]}"
        end = 0 if better[0] != edge[0] else 2
        return f"replace {self._entity(edge[end])} with {self._entity(better[end])}"

    def _rules_for(self, head: int, relation: int, tail: int) -> Iterator[tuple[float, str]]:
        evidence, links = self._evidence, self._links
        name, ends = self._relations[relation], (np.array([head]), np.array([tail]))
        for had, both, size in self._parallel(head, relation, tail):
            text = f"{both:,} of {size:,} such pairs have {name} too."
            yield both / (size + DOUBT), f"{self._fact(head, had, tail)} is a fact, and {text}"
        _, middles, firsts, seconds = evidence.meetings(*ends)
        chances = evidence.path_chances(np.full(len(middles), relation), firsts, seconds)
        for middle, first, second, chance in zip(middles, firsts, seconds, chances, strict=True):
            if chance:
                path = f"{self._fact(head, first, middle)} and {self._fact(tail, second, middle)}"
                yield (
                    chance,
                    f"{path} are facts, and {min(chance, 1):.0%} of such paths go with {name}.",
                )
        for entity, slot, other in (
            (*ends[:1], 2 * relation, ends[1]),
            (ends[1], 2 * relation + 1, ends[0]),
        ):
            owner, link = links.of(entity)
            hits, tries = evidence.typed.others(entity, np.array([slot]), other, owner, link)
            telling = evidence.telling(links.slot[link], np.full(len(link), slot))
            chances = hits / (tries + DOUBT)
            if chances.max(initial=0) > 0:
                best = np.argmax(chances * (telling + 1e-3))
                given = self._fact(None, links.slot[link[best]], links.target[link[best]])
                text = (
                    f"For {hits[best]:,.0f} of {tries[best]:,.0f} other X with {given} and any "
                    f"{name}, {self._fact(None, slot, int(other[0]))} is a fact."
                )
                yield chances[best], text

    def _against(self, edge: Ints, features: dict[Any, float]) -> Iterator[str]:
        head, relation, tail = edge.tolist()
        name, graph, links = self._relations[relation], self._evidence.graph, self._links
        ends = ("head", head, 2 * relation, tail), ("tail", tail, 2 * relation + 1, head)
        for end, entity, slot, _ in sorted(ends, key=lambda x: features[f"{x[0]} fit"]):
            if not features[f"{end} same"] and features[f"{end} fit"] < _RARE:
                filled = links.slot[links.of(np.array([entity]), None)[1]]
                counts = np.bincount(filled[filled != slot])
                usual = int(counts.argmax())
                yield (
                    f"{self._entity(entity)} is the {end} of {name} in no other fact, but the "
                    f"{ends[usual % 2][0]} of {self._relations[usual // 2]} in {counts[usual]:,}."
                )
        for number, (attribute, values) in enumerate(graph.attributes):
            title = attribute if isinstance(attribute, str) else self._relations[attribute]
            far = _FAR * np.nanstd(values) / 2
            if abs(deviation := features[f"head deviation {number}"]) > far:
                yield (
                    f"The entities that share a link with {self._entity(head)} have a mean {title} "
                    f"of {graph.values[tail] - deviation:.5g}."
                )
            for end, entity, _, other in ends:
                if (gap := features[f"{end} gap {number}"]) > 2 * far:
                    yield (
                        f"The {title} of {self._entity(entity)} is {values[entity]:.5g}, which is "
                        f"{gap:.3g} from the mean of the others linked to {self._entity(other)}."
                    )
        for had, both, size in self._parallel(head, relation, tail):
            if both - 1 < _RARE * size:
                yield (
                    f"{self._fact(head, had, tail)} is a fact too, and only {both - 1:,} of "
                    f"{size - 1:,} other such pairs have {name}."
                )
        for end, entity, _, _ in ends:
            if (count := features[f"{end} same"]) and (
                share := features[f"{end} usually repeated"]
            ) < 2 * _RARE:
                yield (
                    f"{self._entity(entity)} is the {end} of {count + 1:,.0f} {name} facts, while "
                    f"{1 - share:.0%} of such {end}s have only one."
                )
        is_read = features["head degree"] < MOST_LINKS
        if is_read and not any(features[x] for x in ("head untyped rules", "common", "parallel")):
            yield (
                f"No other path of up to three links joins {self._entity(head)} and "
                f"{self._entity(tail)}."
            )

    @staticmethod
    def _weak(features: dict[Any, float]) -> str:
        best = max(features[f"{end} typed best"] for end in ("head", "tail"))
        return (
            f"No rule from another link of either end predicts it with over {best:.0%} confidence."
        )

    def _parallel(self, head: int, relation: int, tail: int) -> Iterator[tuple[int, int, int]]:
        """Each other slot that links the two, how many pairs have both, and how many have it."""
        slots, (_, had, _) = (
            self._evidence.slots,
            self._evidence.between(np.array([head]), np.array([tail])),
        )
        had = had[had != 2 * relation]
        both = slots.parallel(had, np.full(len(had), 2 * relation)).astype(int)
        return zip(had.tolist(), both.tolist(), slots.sizes[had].tolist(), strict=True)

    def _fact(self, source: int | None, slot: int, target: int) -> str:
        ends = ["X" if source is None else self._entity(source), self._entity(target)]
        head, tail = ends[::-1] if slot % 2 else ends
        return f"({head}, {self._relations[slot // 2]}, {tail})"

    def _entity(self, index: int) -> str:
        label = self._words.entities.names[index]
        return self._words.entities.metadata.names.get(label, label)
