"""Entity alignment: matches are proposed, weighed and adopted, round after round."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from kgzoo import adam_state, adam_step
from kgzoo_quality.arrays import Floats, Ints, Mask, best_of_groups, sums
from kgzoo_quality.pairing import Matching, Pairing, Side
from kgzoo_quality.spellings import Spellings, respelled, words_of

_ROUNDS, _LAST_ROUNDS = 7, 2
_CANDIDATES, _BY_NAME, _KEPT = 40, 10, 3
# Of the held-out pairs, so many lose their counterpart, to show what having none looks like.
_HELD_SHARE, _MOST_HELD, _UNPAIRED_SHARE = 0.3, 3000, 0.25
_HIDDEN, _STEPS, _RATE = 24, 80, 0.02
_SINKHORN_STEPS, _SPARE, _LEAST_CHANCE = 30, 0.3, 0.05
_RENAMED_SHARE = 0.25
_ESTIMATING_STEPS, _SUREST, _MOST_DOUBT = 200, 1 - 1e-6, 0.2


class Alignment(NamedTuple):
    candidates: Matching
    best: Matching
    """Each entity's best candidate, with the calibrated probability that they are the same."""
    evidence: Pairing


class Aligner:
    """Some pairs are held out. They teach the weights, and tell how often a match is right."""

    def __init__(
        self, sides: tuple[Side, Side], known: Matching, guessed: Matching, names: list[str] | None
    ) -> None:
        """`guessed` pairs serve as known ones at first, and are then matched anew like any other.

        `names` has each entity's name in the left graph, and then each one's in the right.
        """
        self._sides, self._known = sides, known
        self._count, self._rng = sides[0].graph.entities, np.random.default_rng(0)
        pairs = _joined(known, guessed)
        order = self._rng.permutation(len(pairs.left))
        held, rest = np.split(order, [min(int(_HELD_SHARE * len(order)), _MOST_HELD)])
        self._held, self._anchors = pairs.select(held), pairs.select(rest)
        self._unpaired = self._held.right[: int(_UNPAIRED_SHARE * len(held))]
        self._answer = np.full(self._count, -1)
        self._answer[self._held.left] = self._held.right
        self._weights: list[torch.Tensor] = []
        self._names, self._name_rows = None, self._count + np.arange(self._count)
        if names:
            # Equal names may be the very reason why a pair is known, so those are respelled.
            same = [
                y
                for x, y in zip(*self._held[:2], strict=True)
                if words_of(names[x]) == words_of(names[self._count + y])
            ]
            self._name_rows[same] = len(names) + np.arange(len(same))
            is_renamed = self._rng.random(len(same)) < _RENAMED_SHARE
            sources = np.where(is_renamed, self._rng.permutation(same), same)
            others = (respelled(names[self._count + y], self._rng) for y in sources.astype(int))
            self._names = Spellings([*names, *others])

    def align(self) -> Alignment:
        # Even as a neighbour's link, a removed counterpart would show that there was one.
        graph = self._sides[1].graph
        kept = graph.edges[~np.isin(graph.edges[:, ::2], self._unpaired).any(1)]
        sides = self._sides[0], Side(graph.with_edges(kept))
        found, scores, _ = self._rounds(sides, self._anchors, self._anchors, learns=True)
        best = best_of_groups(found.left, found.chance, 1)
        held = best[self._answer[found.left[best]] >= 0]
        is_right = self._answer[found.left[held]] == found.right[held]
        examples = _signs(found, scores)[held]

        self._name_rows = self._count + np.arange(self._count)
        start = found.select(best[found.chance[best] > _LEAST_CHANCE])
        is_open = ~np.isin(start.left, self._known.left) & ~np.isin(start.right, self._known.right)
        guesses = self._anchors.select(
            np.flatnonzero(~np.isin(self._anchors.left, self._known.left))
        )
        start = _joined(self._known, guesses, start.select(np.flatnonzero(is_open)))
        found, scores, pairing = self._rounds(self._sides, self._known, start, learns=False)
        best = best_of_groups(found.left, found.chance, 1)
        chances = _calibrated(examples, is_right, _signs(found, scores)[best])
        return Alignment(found, found.select(best)._replace(chance=chances), pairing)

    def _rounds(
        self, sides: tuple[Side, Side], anchors: Matching, matching: Matching, learns: bool
    ) -> tuple[Matching, Floats, Pairing]:
        """The last round's candidates with their chances, their scores, and the evidence."""
        a, b = (
            np.setdiff1d(x.links.source, own) for x, own in zip(sides, anchors[:2], strict=True)
        )
        by_name = a[:0], b[:0]
        if self._names:
            rows, columns = self._names.nearest(a, self._name_rows[b], _BY_NAME)
            by_name = a[rows], b[columns]
        for _ in range(_ROUNDS if learns else _LAST_ROUNDS):
            pairing = Pairing(*sides, matching)
            is_open = np.isin(matching.left, a)
            earlier = matching.left[is_open], matching.right[is_open]
            proposed = np.concatenate([pairing.candidates(a, b, _CANDIDATES), by_name, earlier], 1)
            left, right = np.divmod(np.unique(proposed[0] * self._count + proposed[1]), self._count)
            features = pairing.features(left, right)
            if self._names:
                features = np.column_stack(
                    [features, self._names.likeness(left, self._name_rows[right])]
                )
            if learns:
                self._fit(features, left, right)
            with torch.no_grad():
                scores = self._scores(torch.from_numpy(features)).numpy().astype(float)
            found = Matching(left, right, _balanced(left, right, scores, self._count))
            best = best_of_groups(left, found.chance, _KEPT)
            matching = _joined(anchors, found.select(best[found.chance[best] > _LEAST_CHANCE]))
        return found, scores, pairing

    def _scores(self, features: torch.Tensor) -> torch.Tensor:
        first, bias, second, direct, offset = self._weights
        return (features @ first + bias).relu() @ second + features @ direct + offset

    @torch.enable_grad()
    def _fit(self, features: Floats, left: Ints, right: Ints) -> None:
        """A softmax over each held-out entity's candidates and, with the score 0, none of them."""
        if not self._weights:
            shapes = (
                (features.shape[1], _HIDDEN),
                (_HIDDEN,),
                (_HIDDEN,),
                (features.shape[1],),
                (1,),
            )
            drawn = (0.2 * self._rng.standard_normal(shape, np.float32) for shape in shapes)
            self._weights = [torch.from_numpy(each).requires_grad_() for each in drawn]
        if not (rows := self._answer[left] >= 0).any():
            return
        given, is_answer = (
            torch.from_numpy(features[rows]),
            torch.from_numpy(self._answer[left[rows]] == right[rows]),
        )
        asked, group = torch.from_numpy(left[rows]).unique(return_inverse=True)
        states = list(map(adam_state, self._weights))
        for step in range(_STEPS):
            scores = self._scores(given).clamp(max=60)
            totals = scores.new_ones(len(asked)).index_add(0, group, scores.exp())
            loss = (totals.log().sum() - scores[is_answer].sum()) / len(asked)
            gradients = torch.autograd.grad(loss, self._weights)
            for weight, gradient, state in zip(self._weights, gradients, states, strict=True):
                adam_step(weight.detach(), gradient, state, _RATE * (1 - step / _STEPS), 1e-3)


def _joined(*parts: Matching) -> Matching:
    whole = Matching(*map(np.concatenate, zip(*parts, strict=True)))
    return whole.select(np.argsort(whole.left, kind="stable"))


def _balanced(left: Ints, right: Ints, scores: Floats, count: int) -> Floats:
    """Sinkhorn's iteration on the candidates, in which each entity may also stay unmatched."""
    odds = np.exp(scores.clip(max=60))
    columns: Floats = np.ones(count)
    for _ in range(_SINKHORN_STEPS):
        rows = 1 / (1 + sums(left, odds * columns[right], count))
        columns = 1 / (_SPARE + sums(right, odds * rows[left], count))
    rows = 1 / (1 + sums(left, odds * columns[right], count))
    return np.asarray(rows[left] * odds * columns[right])


def _signs(found: Matching, scores: Floats) -> Floats:
    return np.column_stack([logit(found.chance.clip(1 - _SUREST, _SUREST)), scores])


def _calibrated(examples: Floats, is_right: Mask, signs: Floats) -> Floats:
    """Logistic regression on the held-out pairs, shifted to the share of entities that have a
    counterpart at all. That share is estimated by expectation-maximisation."""
    if is_right.all() or not is_right.any() or not len(signs):
        return np.asarray(expit(signs[:, 0]) * is_right.any())
    odds = LogisticRegression().fit(examples, is_right).decision_function(signs)
    # By the rule of three, n wrong examples cannot show that a sign misleads less often than 3/n.
    doubt = min(3 / (~is_right).sum(), _MOST_DOUBT)
    odds, share = -np.logaddexp(logit(is_right.mean()) - odds, np.log(doubt)), 0.5
    for _ in range(_ESTIMATING_STEPS):
        share = np.clip(expit(odds + logit(share)).mean(), 1 - _SUREST, _SUREST)
    return np.asarray(expit(odds + logit(share)))
