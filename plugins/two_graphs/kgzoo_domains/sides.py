"""Which entities compete with which, on two graphs."""

from collections.abc import Iterator

from torch import Tensor

from kgzoo import Domains

INTER, FIRST, SECOND, BOTH = range(4)  # as `Domains` numbers them


def candidate_pools(
    domains: Domains, fact_domains: Tensor, answers: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """Masks of queries, each with the ids that their answers compete with.

    Those are the fact's own domain or, if it has none, the unshared entities of the answer's.
    """
    sides = domains.membership[answers]
    inter = (fact_domains == INTER) & (sides != BOTH)
    within = fact_domains.where(fact_domains != INTER, BOTH)
    for domain in FIRST, SECOND:
        yield inter & (sides == domain), domains.only(domain)
    for domain in FIRST, SECOND, BOTH:
        yield ~inter & (within == domain), domains.members(domain)
