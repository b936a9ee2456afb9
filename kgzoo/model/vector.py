"""Inner products of broadcast vectors, without the `[B, C, d]` tensors that they imply.

With `t` for all candidates and `m` for each fact, `t + m` would be B × C vectors, though
`‖t + m‖²` needs only one matrix product. A `Vector` therefore keeps sums and elementwise products
as a polynomial in the tensors that have a candidate axis, and `inner_products` contracts each
monomial once. One formula is then fast whichever slot is open. Any tensor may have a leading axis
of groups.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgzoo.ops.matmul import add_products, squared_norms

# With no more results than this for each fact, a batched matrix product is slower than none.
_NARROWEST_PRODUCT = 4
# Rounding can take a square below 0, and at 0 its root has no gradient.
_LEAST_SQUARE = 1e-12


class _Term(NamedTuple):
    factors: tuple[Tensor, ...]  # each [B or 1, C, d]
    coefficient: Tensor | None  # [B or 1, 1, d or 1]; None is 1
    margins: tuple[int, int] = (0, 0)  # zeros around the product, if it has factors


class Vector:
    """A tensor `[B or 1, C or 1, d]` under lazy `+`, `-` and elementwise `*`."""

    def __init__(self, value: "Tensor | Vector | list[_Term]") -> None:
        if isinstance(value, Vector):
            self._terms: list[_Term] = value._terms
        elif isinstance(value, Tensor):
            self._terms = [_Term((value,), None) if value.shape[-2] > 1 else _Term((), value)]
        else:
            self._terms = [_sum([value[i] for i in like]) for like in _like_terms(value)]

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self._terms + other._terms)

    def __sub__(self, other: "Vector") -> "Vector":
        return self + Vector([x._replace(coefficient=-_explicit(x)) for x in other._terms])

    def __mul__(self, other: "Vector") -> "Vector":
        return Vector([_product(a, b) for a in self._terms for b in other._terms])

    def pad(self, before: int, after: int) -> "Vector":
        """With zeros around each vector: the sum of padded vectors is their concatenation."""
        terms = []
        for term in self._terms:
            padded = term._replace(margins=(term.margins[0] + before, term.margins[1] + after))
            terms.append(padded if term.factors else _without_margins(padded))
        return Vector(terms)

    def norm(self, order: int = 2) -> Tensor:
        """The L2 or the L1 norm, as a new tensor that broadcasts to `[B, C]`."""
        if order == 1:
            return self._l1_norm()
        (squared,) = inner_products((self, self))
        return squared.clamp_(min=_LEAST_SQUARE).sqrt_()

    def _l1_norm(self) -> Tensor:
        if len(self._terms) == 2 and not all(term.factors for term in self._terms):
            fixed, shared = (
                Vector([x]).dense() for x in sorted(self._terms, key=lambda x: len(x.factors))
            )
            if shared.shape[-3] == 1:
                return torch.cdist(fixed.squeeze(-2), -shared.squeeze(-3), p=1)
        return self.dense().abs().sum(-1)

    def dense(self) -> Tensor:
        """The tensor itself, for arithmetic that inner products cannot express."""
        terms = map(_without_margins, self._terms)
        return _fold(operator.add, [_fold(operator.mul, [*f, c]) for f, c, _ in terms])


def inner_products(*pairs: tuple[Tensor | Vector, Tensor | Vector]) -> list[Tensor]:
    """`⟨x, y⟩` for each pair, as new tensors that broadcast to `[B, C]`. The pairs share work."""
    owners, terms = [], []
    for index, (left, right) in enumerate(pairs):
        for term in (Vector(left) * Vector(right))._terms:
            owners.append(index)
            terms.append(term)
    sums: list[Tensor | None] = [None] * len(pairs)
    # Terms without candidates come first, since a matrix product can add them for free.
    for like in sorted(_like_terms(terms), key=lambda like: len(terms[like[0]].factors)):
        totals = _contract([terms[i] for i in like], [sums[owners[i]] for i in like])
        for i, total in zip(like, totals, strict=True):
            sums[owners[i]] = total
    return cast(list[Tensor], sums)


def _contract(like: Sequence[_Term], starts: Sequence[Tensor | None]) -> list[Tensor]:
    """Each term's sum over d, added to its start. The terms share their factors."""
    factors = like[0].factors
    if _is_plain_square(like):
        wide: Tensor | None = squared_norms(factors[0])
    else:
        wide = _fold(operator.mul, factors) if factors else None
    parts: Sequence[Tensor]
    if wide is None:
        parts = [_explicit(term).sum(-1) for term in like]
    elif wide.shape[-3] == 1 or all(map(_is_scaled_evenly, like)):
        return [
            _add_product(start, term.coefficient, wide)
            for term, start in zip(like, starts, strict=True)
        ]
    elif wide.shape[-2] * len(like) <= _NARROWEST_PRODUCT:
        parts = [(wide * _explicit(term)).sum(-1) for term in like]
    else:
        # Candidates that differ by fact are the bulk of the memory: read them once.
        narrow = torch.broadcast_tensors(wide[..., :1, :].detach(), *map(_explicit, like))[1:]
        parts = add_products(None, torch.cat(narrow, -2), wide).unbind(-2)
    return [_fold(operator.add, pair) for pair in zip(starts, parts, strict=True)]


def _is_scaled_evenly(term: _Term) -> bool:
    return term.coefficient is None or term.coefficient.shape[-1] == 1


def _is_plain_square(like: Sequence[_Term]) -> bool:
    factors = like[0].factors
    is_square = len(factors) == 2 and factors[0] is factors[1]
    return is_square and all(map(_is_scaled_evenly, like))


def _add_product(start: Tensor | None, coefficient: Tensor | None, wide: Tensor) -> Tensor:
    if coefficient is None or coefficient.shape[-1] == 1:
        scale = None if coefficient is None else coefficient.squeeze(-1)
        return _fold(operator.add, [start, _fold(operator.mul, [wide.sum(-1), scale])])
    left, right = coefficient.squeeze(-2), wide.squeeze(-3)
    if start is not None and start.shape[-2] > left.shape[-2]:
        return start + add_products(None, left, right)
    return add_products(start, left, right)


def _like_terms(terms: Sequence[_Term]) -> list[list[int]]:
    """The terms' indices, grouped by having the very same factors in any order."""
    groups: list[list[int]] = []
    for index, term in enumerate(terms):
        for group in groups:
            other = terms[group[0]]
            if term.margins == other.margins and _same_factors(term.factors, other.factors):
                group.append(index)
                break
        else:
            groups.append([index])
    return groups


def _same_factors(first: Sequence[Tensor], second: Sequence[Tensor]) -> bool:
    return len(first) == len(second) and all(
        sum(each is factor for each in first) == sum(each is factor for each in second)
        for factor in first
    )


def _sum(like: Sequence[_Term]) -> _Term:
    if len(like) == 1:
        return like[0]
    return like[0]._replace(coefficient=_fold(operator.add, map(_explicit, like)))


def _product(first: _Term, second: _Term) -> _Term:
    if first.margins != second.margins:
        if first.factors and second.factors:
            first, second = _without_margins(first), _without_margins(second)
        else:
            margins = max(first.margins, second.margins)
            first, second = (x if x.factors else _cut_to(x, margins) for x in (first, second))
    coefficients = first.coefficient, second.coefficient
    is_one = first.coefficient is None and second.coefficient is None
    coefficient = None if is_one else _fold(operator.mul, coefficients)
    return _Term(first.factors + second.factors, coefficient, first.margins)


def _cut_to(term: _Term, margins: tuple[int, int]) -> _Term:
    """A term without factors, less the numbers that would meet another's zeros."""
    numbers = _explicit(term)
    if numbers.shape[-1] > 1:
        numbers = numbers[..., margins[0] : numbers.shape[-1] - margins[1]]
    return _Term((), numbers, margins)


def _without_margins(term: _Term) -> _Term:
    factors, coefficient, margins = term
    if not any(margins):
        return term
    if coefficient is not None and (not factors or coefficient.shape[-1] > 1):
        coefficient = pad(coefficient, margins)
    return _Term(tuple(pad(factor, margins) for factor in factors), coefficient)


def _explicit(term: _Term) -> Tensor:
    return term.factors[0].new_ones(1, 1, 1) if term.coefficient is None else term.coefficient


def _fold(combine: Callable[[Tensor, Tensor], Tensor], tensors: Iterable[Tensor | None]) -> Tensor:
    return reduce(combine, [tensor for tensor in tensors if tensor is not None])
