"""Leaves out of statements what the user does not want learned: literals, qualifiers or roles."""

import logging
import re
from dataclasses import replace

import numpy as np

from kgzoo.data.rows import Mask, Rows
from kgzoo.data.statements import Statements
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import ReadOptions

log = logging.getLogger(__name__)

ONLY_ROLE = "any"

_LITERAL = re.compile(
    r'".*"(@[\w-]+|\^\^\S+)?'  # as the RDF and Wikidata readers write them
    r"|[+-]?(\d+([.,]\d+)*|\.\d+)([eE][+-]?\d+)?"
    r"|[+-]?\d{4,}-\d\d(-\d\d([T ]\d.*)?)?"
    r"|\d\d?[/.-]\d\d?[/.-]\d{2,4}",
    re.DOTALL,
)


def drop_unwanted(
    statements: Statements, options: ReadOptions, name: str, keep_rows: bool = False
) -> Statements:
    rows, facts = statements.rows, np.zeros(len(statements), bool)
    if options.drop_qualifiers is not None:
        listed = {role.strip().casefold() for role in options.drop_qualifiers.split(",")}
        named = rows.cells_where(lambda role: listed == {"all"} or role.casefold() in listed)
        unwanted = named & _roles(rows)
        log.info("%s: dropped %s qualifiers by their role.", name, f"{unwanted.sum():,}")
        rows = _without_qualifiers(rows, unwanted)
    if options.drop_literals:
        literals = rows.cells_where(_LITERAL.fullmatch)
        facts = rows.rows_with(literals & (rows.places == 2))
        if keep_rows and facts.any():
            row = int(facts.argmax())
            raise KgzooError(
                f"{name}: the tail of {rows.row(row)[:3]} is a literal, and this run has none"
            )
        unwanted = np.roll(literals, -1) & _roles(rows) & ~facts[rows.owners]
        counts = f"{facts.sum():,} facts and {unwanted.sum():,} qualifiers"
        log.info("%s: dropped %s with a literal value.", name, counts)
        rows = _without_qualifiers(rows, unwanted)
    if options.drop_roles:
        rows = rows.rewrite(lambda _: ONLY_ROLE, _roles(rows))
    return replace(statements, rows=rows).keep_rows(~facts)


def _roles(rows: Rows) -> Mask:
    return np.asarray((rows.places > 2) & (rows.places % 2 == 1))


def _without_qualifiers(rows: Rows, roles: Mask) -> Rows:
    return rows.keep_cells(~(roles | np.roll(roles, 1)))
