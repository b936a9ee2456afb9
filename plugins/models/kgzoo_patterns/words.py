"""Which entities' names occur in which descriptions. It needs no pretrained model."""

__lazy_modules__ = ["sklearn.feature_extraction.text", "sklearn.preprocessing"]


import torch
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from torch import Tensor

# A word's first letters stand for it, which joins most of its forms in many languages.
_WORD = r"(?u)\b(\w{2,6})\w*"
_MOST_USES = 2000


class WordOverlap:
    def __init__(self, names: list[str], descriptions: list[str]) -> None:
        counter = CountVectorizer(token_pattern=_WORD, binary=True, max_df=_MOST_USES)
        counts = counter.fit_transform([*names, *descriptions, "no_text"])[:-1]
        weights = TfidfTransformer(norm=None).fit_transform(counts)
        self._names, self._descriptions = counts[: len(names)], counts[len(names) :]
        self._shares = normalize(weights[: len(names)], "l1")
        self._unit = normalize(weights[len(names) :])
        self._by_word = [x.T.tocsr() for x in (self._shares, self._descriptions, self._unit)]

    def __call__(self, entities: Tensor) -> Tensor:
        """`[4, B, candidates]`: how much of a candidate's name is in the entity's description, and
        in its name; how much of its name is in the candidate's description; and the cosine of the
        two descriptions."""
        rows, (shares, descriptions, unit) = entities.cpu().numpy(), self._by_word
        pairs = [
            (self._descriptions, shares),
            (self._names, shares),
            (self._shares, descriptions),
            (self._unit, unit),
        ]
        parts = [(own[rows] @ others).astype("float32").toarray() for own, others in pairs]
        return torch.stack(list(map(torch.from_numpy, parts))).to(entities.device)
