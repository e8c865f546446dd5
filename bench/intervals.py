"""95% confidence intervals from small independent samples.

A quantity is a weighted sum of the means of some samples, such as "traced minus untraced". Its
interval is Welch's, and that of a ratio of two such sums is Fieller's, which allows for a sample
that is in both.
"""

import math
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Mapping, Sequence

Samples = Mapping[str, Sequence[float]]
Weights = Mapping[str, float]

# The 97.5th percentile of Student's t, by degrees of freedom.
# fmt: off
T_QUANTILES = {
    1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571, 6: 2.447, 7: 2.365, 8: 2.306, 9: 2.262,
    10: 2.228, 12: 2.179, 15: 2.131, 20: 2.086, 30: 2.042,
}
# fmt: on


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Interval":
        return Interval(self.value * factor, self.low * factor, self.high * factor)


def exactly(value: float) -> Interval:
    """A count, or a figure from a single run."""
    return Interval(value, value, value)


def unbounded(value: float) -> Interval:
    return Interval(value, -math.inf, math.inf)


def _mean(samples: Samples, weights: Weights) -> float:
    return sum(weight * fmean(samples[name]) for name, weight in weights.items())


def _covariance(samples: Samples, a: Weights, b: Weights) -> float:
    return sum(a[n] * b[n] * variance(samples[n]) / len(samples[n]) for n in a.keys() & b.keys())


def _t_quantile(samples: Samples, weights: Weights) -> float:
    """By Satterthwaite's degrees of freedom, rounded down to the table."""
    parts = {name: _covariance(samples, {name: w}, {name: w}) for name, w in weights.items()}
    spread = sum(part**2 / (len(samples[name]) - 1) for name, part in parts.items())
    freedom = sum(parts.values()) ** 2 / spread if spread else 1
    return T_QUANTILES[max(n for n in T_QUANTILES if n <= max(1, freedom + 1e-9))]


def _too_few(samples: Samples, weights: Weights) -> bool:
    return any(len(samples[name]) < 2 for name in weights)


def weighted_sum(samples: Samples, weights: Weights) -> Interval:
    value = _mean(samples, weights)
    if _too_few(samples, weights):
        return unbounded(value)
    margin = _t_quantile(samples, weights) * math.sqrt(_covariance(samples, weights, weights))
    return Interval(value, value - margin, value + margin)


def ratio(samples: Samples, above: Weights, below: Weights) -> Interval:
    """Unbounded unless the denominator is clearly positive."""
    a, b = _mean(samples, above), _mean(samples, below)
    value = a / b if b else math.nan
    if b <= 0 or _too_few(samples, {**above, **below}):
        return unbounded(value)
    residual = {name: above.get(name, 0) - value * below.get(name, 0) for name in {*above, *below}}
    t2 = _t_quantile(samples, residual) ** 2

    # The ends are the roots r of (a - r b)^2 = t^2 variance(a - r b).
    square = b * b - t2 * _covariance(samples, below, below)
    linear = a * b - t2 * _covariance(samples, above, below)
    constant = a * a - t2 * _covariance(samples, above, above)
    if square <= 0:
        return unbounded(value)
    root = math.sqrt(max(0, linear**2 - square * constant))
    return Interval(value, (linear - root) / square, (linear + root) / square)


def serial_slowdown(times: Sequence[float], references: Sequence[Sequence[float]]) -> Interval:
    """Of processes that ran one after another, each beside the same reference processes.

    `references` has their times beside each. The machine's drift between them cancels.
    """
    usual = [fmean(beside) for beside in references]
    samples = {
        "serial": [time / mean for time, mean in zip(times, usual)],
        "references": [
            fmean(time / mean for time, mean in zip(own, usual)) for own in zip(*references)
        ],
    }
    return weighted_sum(samples, {"serial": 1, "references": -1})


def factor(quotient: Interval) -> Interval:
    """How far a ratio is from 1, in either direction."""

    def off(value: float) -> float:
        return max(value, 1 / value) if value > 0 else math.inf

    ends = off(quotient.low), off(quotient.high)
    least = 1 if quotient.low <= 1 <= quotient.high else min(ends)
    return Interval(off(quotient.value), least, max(ends))
