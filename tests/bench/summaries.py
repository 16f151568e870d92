"""Figures that stand for a group of the benchmark's rows, such as its worst and its mean ratio."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean

from rows import ROWS


@dataclass(frozen=True)
class Summary:
    name: str
    prefix: str  # of the rows' names
    statistic: Callable[[list[float]], float]
    target: float | None

    def ratio(self, ratios: dict[str, float]) -> float | None:
        """None unless every row of the group was measured, since the missing one may be the worst."""
        names = [row.name for row in ROWS if row.name.startswith(self.prefix)]
        if not ratios.keys() >= set(names):
            return None
        return self.statistic([ratios[name] for name in names])


def summaries_of(
    prefix: str, worst: float | None = None, mean: float | None = None
) -> list[Summary]:
    return [
        Summary(f"{prefix}(worst)", prefix, min, worst),
        Summary(f"{prefix}(mean)", prefix, geometric_mean, mean),
        Summary(f"{prefix}(best)", prefix, max, None),
    ]


def summaries_with_spread(prefix: str, target: float) -> list[Summary]:
    """For rows that share one peer. The target is for the worst row's speed over the best's."""
    return [
        *summaries_of(prefix),
        Summary(f"{prefix}(worst/best)", prefix, lambda ratios: min(ratios) / max(ratios), target),
    ]


SUMMARIES = [
    *summaries_of("shapes/2.4e8/64/", 1.15, 1.5),
    *summaries_of("shapes/8e6/64/", 0.95, 1.2),
    *summaries_of("shapes/2.4e8/32/", 1.1),
    *summaries_of("shapes/8e6/32/", 0.9),
    *summaries_with_spread("cpu-shapes/64/", 1 / 1.5),
    *summaries_with_spread("cpu-shapes/32/", 1 / 1.5),
]
