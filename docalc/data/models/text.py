"""A model as text that a reader can check by hand."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from docalc.data.evaluation import aligned, shown
from docalc.data.model import Model
from docalc.data.models.mechanisms import Chances


def model_text(model: Model) -> str:
    """The noises that are shared, then a table for each node, with its own noise or its values across the top."""
    readers = {name: [node for node, m in model.mechanisms.items() if name in m.inputs] for name in model.noise}
    across = {readers[name][0]: name for name in model.noise if len(readers[name]) == 1}
    across = {node: name for node, name in across.items() if not isinstance(model.mechanisms[node], Chances)}
    lines = [
        f"{name} is {', '.join(map(str, range(len(chances))))} with chances {', '.join(map(_chance, chances))}"
        for name, chances in model.noise.items()
        if readers[name] and name not in across.values()
    ]
    return "\n".join([*lines, *(_node_text(model, node, across.get(node)) for node in model.graph.order)])


def _node_text(model: Model, node: str, own: str | None) -> str:
    inputs, table = mechanism = model.mechanisms[node]
    labels, down = model.domains[node], [name for name in inputs if name != own]
    cell: Callable[[Any], str]
    if isinstance(mechanism, Chances):
        title, heads, cell = f"{node} has the chances", [f"{node}={label}" for label in labels], _chance
    elif node in model.graph.names(model.graph.marked["transport"]):
        return f"{node} is 1 where a term names it, and 0 elsewhere"
    else:
        title, cell = f"{node} = f({', '.join(inputs)})", labels.__getitem__
        heads = [node] if own is None else [_chance(chance) for chance in model.noise[own]]
        table = table[..., None] if own is None else np.moveaxis(table, inputs.index(own), -1)
        title += "" if own is None else f", with a column for each state of {own}, under its chance"
    rows = [[*down, "|", *heads]]
    for case in np.ndindex(table.shape[:-1]):
        values = [str(k) if name in model.noise else model.domains[name][k] for name, k in zip(down, case, strict=True)]
        rows.append([*values, "|", *map(cell, table[case])])
    return "\n  ".join([title, *aligned(rows).splitlines()])


def _chance(chance: Fraction | float) -> str:
    """A short decimal where that is exact."""
    if isinstance(chance, Fraction) and 10**6 % chance.denominator == 0:
        return shown(float(chance))
    return shown(chance)
