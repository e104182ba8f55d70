"""Models of any size for the ODE benchmark and tests, each as text for `ode` and as Python for its peers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pathway:
    """Its expressions read alike in C and in Python. A pair of numbers is a uniform distribution."""

    name: str
    parameters: dict[str, float | tuple[float, float]]
    starts: dict[str, tuple[float, float]]
    rates: dict[str, str]
    slopes: dict[str, str]

    @property
    def sampled(self) -> list[str]:
        return [name for name, value in self.parameters.items() if isinstance(value, tuple)]

    def text(self) -> str:
        values = self.parameters | {f"{name}(0)": value for name, value in self.starts.items()}
        lines = [
            f"{name} ~ uniform{v}" if isinstance(v, tuple) else f"{name} = {v}" for name, v in values.items()
        ]
        lines += [f"{name} = {rate}" for name, rate in self.rates.items()]
        return "\n".join(lines + [f"d{name}/dt = {slope}" for name, slope in self.slopes.items()])

    def drawn(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """[trajectory][variable] and [trajectory][sampled parameter], from NumPy's generator."""
        generator, ranges = (
            np.random.default_rng(0),
            [*self.starts.values(), *map(self.parameters.get, self.sampled)],
        )
        values = generator.uniform(*np.transpose(ranges), (count, len(ranges)))
        return values[:, : len(self.starts)], values[:, len(self.starts) :]

    def function(self, real: type) -> Callable:
        """`slopes(y, p, out)`, as one would write it by hand, with constants of that type."""
        lines = [f"{name} = real({v})" for name, v in self.parameters.items() if name not in self.sampled]
        lines += [f"{name} = p[{at}]" for at, name in enumerate(self.sampled)]
        lines += [f"{name} = y[{at}]" for at, name in enumerate(self.slopes)]
        lines += [f"{name} = {rate}" for name, rate in self.rates.items()]
        lines += [f"out[{at}] = {slope}" for at, slope in enumerate(self.slopes.values())]
        exec("def slopes(y, p, out):\n" + "".join(f"    {line}\n" for line in lines), names := {"real": real})
        return names["slopes"]


def cascade(tiers: int) -> Pathway:
    """Each kinase activates the next, and the last inhibits the first. All is Michaelis-Menten."""
    parameters: dict = {"total": 1.0, "K": 0.3, "Ki": 0.4, "signal": (0.5, 1.5)}
    slopes = {}
    for i in range(tiers):
        parameters |= {f"on{i}": (0.8, 1.2 + i % 3 / 10), f"off{i}": 0.3 + i % 4 / 20}
        kinase = f"X{i - 1}" if i else f"signal*Ki/(Ki + X{tiers - 1})"
        slopes[f"X{i}"] = f"on{i}*{kinase}*(total - X{i})/(K + total - X{i}) - off{i}*X{i}/(K + X{i})"
    return Pathway("cascade", parameters, dict.fromkeys(slopes, (0.05, 0.15)), {}, slopes)


def binding(species: int) -> Pathway:
    """Each species binds another to make a third, reversibly. All is mass action, with named rates."""
    parameters: dict = {"decay": 0.05}
    rates, slopes = {}, {f"S{i}": f"-decay*S{i}" for i in range(species)}
    for i in range(species):
        partner, product = (i + 1) % species, (i + 2 + 7 * i % max(species // 4, 1)) % species
        parameters |= {f"on{i}": (0.5, 1.5), f"off{i}": 0.2 + i % 5 / 10}
        rates[f"v{i}"] = f"on{i}*S{i}*S{partner} - off{i}*S{product}"
        for member, sign in (i, "-"), (partner, "-"), (product, "+"):
            slopes[f"S{member}"] += f" {sign} v{i}"
    return Pathway("binding", parameters, dict.fromkeys(slopes, (0.5, 1.5)), rates, slopes)
