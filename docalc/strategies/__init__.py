"""Hypothesis strategies for graphs, models and questions, and searches for the smallest counter-example to a rule.

`questions` builds a question from a series of choices. In `generators` Hypothesis makes those choices, and draws graphs
and models. `trials` puts many questions to each drawn graph, and shrinks the first graph and model that break one.
"""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ModuleNotFoundError(
        'docalc.strategies needs Hypothesis. In the folder of docalc, run: pip install ".[strategies]"',
        name="hypothesis",
    )

from docalc.strategies.generators import (
    counterfactual_queries,
    graphs,
    independence_claims,
    models,
    queries,
    rule_instances,
)
from docalc.strategies.questions import RuleInstance
from docalc.strategies.trials import NoRefutation, Refutation, refute_identification, refute_independence, refute_rule

__all__ = [
    "NoRefutation",
    "Refutation",
    "RuleInstance",
    "counterfactual_queries",
    "graphs",
    "independence_claims",
    "models",
    "queries",
    "refute_identification",
    "refute_independence",
    "refute_rule",
    "rule_instances",
]
