"""What a citation allows."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from docalc.calculus.proof import Proof
from docalc.calculus.steps import Rule

LAWS = frozenset(
    {Rule.MARGINALISING, Rule.CHAIN, Rule.CONDITIONING, Rule.DOMAIN, Rule.ALGEBRA, Rule.CANCELLING, Rule.DEFINITION}
)
"""The laws of probability and of algebra. People name them loosely and leave them out, so any citation allows all."""

_WORDS: dict[str, frozenset[Rule]] = {
    **{str(rule): frozenset({rule}) for rule in Rule},
    **dict.fromkeys(("marginalizing", "marginalisation", "marginalization"), frozenset({Rule.MARGINALISING})),
    **dict.fromkeys(("effectiveness", "merging"), frozenset({Rule.EXCLUSION})),
    **dict.fromkeys(("un-nesting", "unnesting"), frozenset({Rule.MARGINALISING, Rule.CONSISTENCY, Rule.EXCLUSION})),
    "total probability": frozenset({Rule.MARGINALISING, Rule.CHAIN}),
    "consistency": frozenset({Rule.CONSISTENCY, Rule.EXCLUSION}),
    "independence": frozenset({Rule.INDEPENDENCE, Rule.ASSUMPTION, Rule.ONE}),
}


class Citation(NamedTuple):
    """The rules and lemmas that a step names. It is `partial` if it also has other words, which may mean any rule."""

    named: frozenset[Rule]
    allowed: frozenset[Rule]
    lemmas: tuple[str, ...]
    partial: bool

    def licenses(self, proof: Proof | None) -> bool:
        """Whether there is a proof, and it is one that the citation describes."""
        if proof is None or any(step.rule is Rule.LEMMA and step.source not in self.lemmas for step in proof.steps):
            return False
        used = {step.rule for step in proof.steps}
        described = (
            not used or not self.named.isdisjoint(used) or (self.named <= LAWS and (self.partial or used <= LAWS))
        )
        return described and (self.partial or used <= self.allowed)


def read_citation(words: Iterable[str], lemmas: Collection[str]) -> Citation | None:
    """None if no word names a rule or a lemma."""
    named, allowed, cited, partial = set[Rule](), set(LAWS), [], False
    for word in words:
        if word.startswith("by ") and word[3:] in lemmas:
            named.add(Rule.LEMMA)
            cited.append(word[3:])
        elif (bare := re.sub(r"^(by )?(the )?(law of )?", "", word.lower())) in _WORDS:
            named |= _WORDS[bare]
            # A graph's factorisation goes by the name of the chain rule too.
            allowed |= {Rule.ONE} if bare == Rule.CHAIN else set()
        else:
            partial = True
    return Citation(frozenset(named), frozenset(allowed | named), tuple(cited), partial) if named else None
