"""Simulated answers with a known truth: two normal classes, turned into calibrated probabilities."""

from dataclasses import dataclass

from scipy import special, stats


@dataclass(frozen=True)
class Binormal:
    auc: float = 0.92
    prevalence: float = 0.5
    decimals: int = 2

    @property
    def gap(self):
        return 2**0.5 * stats.norm.ppf(self.auc)

    def draw(self, rng, n):
        y = rng.random(n) < self.prevalence
        x = rng.normal(self.gap * (y - 0.5))
        return special.expit(self.gap * x + special.logit(self.prevalence)).round(self.decimals), y

    def truth(self, threshold):
        """Precision and recall over the whole population."""
        edge = special.logit(max(threshold - 0.5 * 10**-self.decimals, 0))
        x = (edge - special.logit(self.prevalence)) / self.gap
        recall, false_rate = stats.norm.sf([x - self.gap / 2, x + self.gap / 2])
        hits = self.prevalence * recall
        return {"precision": hits / (hits + (1 - self.prevalence) * false_rate), "recall": recall}
