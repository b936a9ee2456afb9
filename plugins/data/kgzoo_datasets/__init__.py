"""Public benchmarks, by name."""

from kgzoo import Component, hookimpl

_SUMMARIES = {
    "jf17k": "Tuples from Freebase (Wen et al. 2016).",
    "jf17k-clean": "JF17K without leaked main triples (Galkin et al. 2020, CC BY 4.0).",
    "wd50k": "Statements from Wikidata (Galkin et al. 2020, CC BY 4.0).",
    "wd50k-100": "The part of WD50K in which every fact has qualifiers.",
    "wikipeople": "People in Wikidata, without literals (Guan et al. 2019, Apache-2.0).",
    "wikipeople-literals": "WikiPeople with its literals.",
    "fb15k237": "Triples from Freebase (Toutanova and Chen 2015).",
    "wn18rr": "Triples from WordNet (Dettmers et al. 2018).",
}


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "dataset", name, summary, f"kgzoo_datasets.addresses:{name.upper().replace('-', '_')}"
        )
        for name, summary in _SUMMARIES.items()
    ]
