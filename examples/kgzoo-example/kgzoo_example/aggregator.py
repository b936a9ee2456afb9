from kgzoo import Aggregator, Vector


class Sum(Aggregator):
    def pool(self, vectors, present):
        sums = [(block * mask).sum(2) for block, mask in zip(vectors, present, strict=True)]
        return Vector(self.options.damping * sum(sums))

    def combine(self, entities, pooled):
        return entities if pooled is None else [entity + pooled for entity in entities]
