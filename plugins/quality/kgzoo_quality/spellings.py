"""Other ways to write a name, and how alike two names are."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from kgzoo import Vocabulary
from kgzoo_quality.arrays import Floats, Ints, largest_products

_WORD = re.compile(r"[^\W_]+")
_NAMELIKE = re.compile(r"[^\W\d_]{3}|[\u3040-\ud7af]{2}")
_ID = re.compile(r"\W*[^\W_]*\d[^\W_]*")
_IRI_START = re.compile(r"^([12]:)?(\w+://.*[/#](?=.))?")
_MOST_USES = 500


def entity_names(words: Vocabulary, labels: Sequence[str] | None = None) -> list[str]:
    """A label serves as a name, unless the graph's labels are ids such as Q42."""
    labels, known = labels or words.entities.names, words.entities.metadata.names
    texts = [unquote(_IRI_START.sub("", label)) for label in labels]
    is_name = [bool(_NAMELIKE.search(x)) and not _ID.fullmatch(x.rpartition("/")[2]) for x in texts]
    has_names = 2 * sum(is_name) > len(texts)
    return [known.get(label, text * has_names) for label, text in zip(labels, texts, strict=True)]


def words_of(name: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return _WORD.findall("".join(x for x in letters if not unicodedata.combining(x)))


def respelled(name: str, rng: np.random.Generator) -> str:
    """As another source might write it. That may be a name with nothing in common."""
    words = words_of(name) or [""]
    text, place = " ".join(words), rng.integers(len(words))
    cut = rng.integers(max(len(text), 1))
    spellings = [
        name,
        f"{text}.",
        " ".join([words[0][:1], *words[1:]]),
        " ".join([*words[1:], words[0]]),
        " ".join(words[:place] + words[place + 1 :]),
        text[:cut] + text[cut + 1 :],
        text[:cut] + rng.choice(list(text or " ")) + text[cut + rng.integers(2) :],
        "".join(rng.permutation(list("abcdefghijklmnop")))[: 8 * bool(name)],
    ]
    return spellings[rng.integers(len(spellings))]


class Spellings:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = np.array(names, object)
        self._words = list(map(words_of, names))
        self._texts = np.array([" ".join(own) for own in self._words], object)
        self._sorted = np.array([" ".join(sorted(own)) for own in self._words], object)
        self.grams = csr_array((len(names), 1))
        """Unit rows of the rarer letter triples."""
        if any(self._words):
            counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), lowercase=False)
            grams = csr_array(counter.fit_transform(self._texts))
            self.grams = normalize(grams * (np.bincount(grams.indices) <= _MOST_USES)).tocsr()

    def nearest(self, first: Ints, second: Ints, count: int) -> tuple[Ints, Ints]:
        """Places of `first`, each with the few of `second` whose names share most letters."""
        rows, columns = largest_products(
            self.grams[first], self.grams[second].T.tocsr(), count
        ).nonzero()
        return rows, columns

    def likeness(self, first: Ints, second: Ints) -> Floats:
        """Columns between 0 and about 3, and a last one that says whether either has no name."""
        texts, in_order = (own[[first, second]] for own in (self._texts, self._sorted))
        is_named = (texts != "").all(0)
        columns = [
            3 * (self.grams[first] * self.grams[second]).sum(1),
            cpdist(*in_order, scorer=fuzz.ratio) / 33,
            cpdist(*texts, scorer=fuzz.token_set_ratio) / 33,
            texts[0] == texts[1],
        ]
        return np.column_stack([*(x * is_named for x in columns), ~is_named]).astype(np.float32)

    def compare(self, first: Ints, second: Ints) -> Iterator[tuple[str, Floats]]:
        """NaN where either has no name."""
        texts = self._texts[first], self._texts[second]
        unnamed = np.where((texts[0] == "") | (texts[1] == ""), np.nan, 0)
        in_order = self._sorted[first], self._sorted[second]
        edits = [cpdist(*each, scorer=Levenshtein.distance) for each in (texts, in_order)]
        # In a curated graph, two entities with the very same name are mostly namesakes.
        yield "identical", (self._names[first] == self._names[second]) + unnamed
        yield "edits", np.minimum(*edits) + unnamed
        yield "sorted words", cpdist(*in_order, scorer=fuzz.ratio) + unnamed
        yield "word set", cpdist(*texts, scorer=fuzz.token_set_ratio) + unnamed
        yield "letters", (self.grams[first] * self.grams[second]).sum(1) + unnamed
        pairs = [(self._words[x], self._words[y]) for x, y in zip(first, second, strict=True)]
        yield "abbreviates", np.array([_abbreviates(*pair) for pair in pairs]) + unnamed
        digits = [[[x for x in own if x.isdigit()] for own in pair] for pair in pairs]
        yield "other digits", np.array([bool(x and y and x != y) for x, y in digits]) + unnamed
        yield (
            "length",
            np.array([min(map(len, pair)) for pair in zip(*texts, strict=True)]) + unnamed,
        )


def _abbreviates(first: list[str], second: list[str]) -> bool:
    """Whether they are the same but for initials."""
    if len(first) != len(second) or len(first) < 2:
        return False
    return all(x == y or x == y[0] or y == x[0] for x, y in zip(first, second, strict=True))
