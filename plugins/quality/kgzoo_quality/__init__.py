"""What is missing, wrong or doubled in one graph, and what is the same in two."""

from kgzoo import Component, hookimpl

_ANALYSES = {
    "links": ("links:missing_links", "The facts that a graph most likely lacks."),
    "audit": ("audit:audit", "The facts most likely to be wrong, with reasons and corrections."),
    "duplicates": ("duplicates:duplicates", "Pairs of entities that are probably the same."),
    "matches": ("matches:Matcher", "Entities and relations of two graphs that are the same."),
}


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "analysis", f"graph-{purpose}", summary, f"kgzoo_quality.{target}", default_for=purpose
        )
        for purpose, (target, summary) in _ANALYSES.items()
    ]
