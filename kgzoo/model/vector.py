"""Inner products of broadcast vectors, without the `[B, C, d]` tensors that they imply.

With `t` for all candidates and `m` for each fact, `t + m` would be B × C vectors, though
`‖t + m‖²` needs only one matrix product. A `Vector` therefore keeps sums and elementwise products
as a polynomial in the tensors that have a candidate axis, and `inner_products` contracts each
monomial once. One formula is then fast whichever slot is open.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor


class _Term(NamedTuple):
    factors: tuple[Tensor, ...]  # each [B or 1, C, d], in order of id
    coefficient: Tensor | None  # [B or 1, 1, d or 1]; None is 1

    @property
    def monomial(self) -> tuple[int, ...]:
        return tuple(map(id, self.factors))


class Vector:
    """A tensor `[B or 1, C or 1, d]` under lazy `+` and elementwise `*`."""

    def __init__(self, value: "Tensor | Vector | Iterable[_Term]") -> None:
        if isinstance(value, Vector):
            self._terms: list[_Term] = value._terms
        elif isinstance(value, Tensor):
            self._terms = [_Term((value,), None) if value.shape[1] > 1 else _Term((), value)]
        else:
            self._terms = _merge(value)

    def __add__(self, other: "Tensor | Vector") -> "Vector":
        return Vector(self._terms + Vector(other)._terms)

    def __mul__(self, other: "Tensor | Vector") -> "Vector":
        return Vector(_products(self._terms, Vector(other)._terms))

    def pad(self, before: int, after: int) -> "Vector":
        """With zeros around each vector: the sum of padded vectors is their concatenation."""

        def padded(tensor: Tensor) -> Tensor:
            return torch.nn.functional.pad(tensor, (before, after))

        return Vector(
            _Term(
                tuple(sorted(map(padded, factors), key=id)),
                coefficient
                if coefficient is None or (factors and coefficient.shape[2] == 1)
                else padded(coefficient),
            )
            for factors, coefficient in self._terms
        )

    def dense(self) -> Tensor:
        """The tensor itself, for arithmetic that inner products cannot express."""
        return _fold(operator.add, [_fold(operator.mul, [*f, c]) for f, c in self._terms])


def inner_products(*pairs: tuple[Tensor | Vector, Tensor | Vector]) -> list[Tensor]:
    """`⟨x, y⟩` for each pair, broadcastable to `[B, C]`. Pairs in one call share their work."""
    parts: list[list[Tensor]] = [[] for _ in pairs]
    by_monomial: dict[tuple[int, ...], list[tuple[int, _Term]]] = defaultdict(list)
    for index, (left, right) in enumerate(pairs):
        for term in (Vector(left) * right)._terms:
            by_monomial[term.monomial].append((index, term))
    for group in by_monomial.values():
        indices, terms = zip(*group, strict=True)
        for index, part in zip(indices, _contract(terms), strict=True):
            parts[index].append(part)
    return [_fold(operator.add, sorted(each, key=Tensor.numel)) for each in parts]


def _contract(terms: Sequence[_Term]) -> Sequence[Tensor]:
    """Sums over d of terms that share their factors."""
    factors, coefficients = terms[0].factors, [term.coefficient for term in terms]
    if not factors:
        return [each.sum(-1) for each in coefficients if each is not None]
    wide = _fold(operator.mul, factors)
    if all(each is None for each in coefficients):
        return [wide.sum(-1)] * len(terms)
    filled = [wide.new_ones(1, 1, 1) if each is None else each for each in coefficients]
    shape = (max(wide.shape[0], *(each.shape[0] for each in filled)), 1, wide.shape[2])
    narrow = [each if each.shape == shape else each.expand(shape) for each in filled]
    if wide.shape[0] == 1:
        stacked = torch.cat(narrow).squeeze(1)
        return torch.split(torch.nn.functional.linear(stacked, wide.squeeze(0)), shape[0])
    return torch.bmm(torch.cat(narrow, 1), wide.mT).unbind(1)


def _products(left: Sequence[_Term], right: Sequence[_Term]) -> Iterator[_Term]:
    for first in left:
        for second in right:
            coefficients = first.coefficient, second.coefficient
            is_one = coefficients[0] is None and coefficients[1] is None
            yield _Term(
                tuple(sorted(first.factors + second.factors, key=id)),
                None if is_one else _fold(operator.mul, coefficients),
            )


def _merge(terms: Iterable[_Term]) -> list[_Term]:
    merged: dict[tuple[int, ...], _Term] = {}
    for term in terms:
        key = term.monomial
        if twin := merged.get(key):
            term = _Term(term.factors, _explicit(twin) + _explicit(term))
        merged[key] = term
    return list(merged.values())


def _explicit(term: _Term) -> Tensor:
    return term.factors[0].new_ones(1, 1, 1) if term.coefficient is None else term.coefficient


def _fold(combine: Callable[[Tensor, Tensor], Tensor], tensors: Iterable[Tensor | None]) -> Tensor:
    return reduce(combine, [tensor for tensor in tensors if tensor is not None])
