"""The verdict on a stored proof."""

from __future__ import annotations

from dataclasses import dataclass

from docalc.calculus.kernel import Verdict
from docalc.calculus.proof import Proof
from docalc.display import Displayable
from docalc.errors import listing

_SHOWN = 5


@dataclass(frozen=True)
class Replay(Displayable):
    """What the kernel alone says of a proof: what it shows, in which graph and on what terms, or where it fails."""

    proof: Proof

    @property
    def status(self) -> str:
        return "valid" if self.proof.holds else "invalid"

    @property
    def faults(self) -> dict[str, Verdict]:
        """The steps that are refused, by their place in the document."""
        chains = [*(f"lemmas[{k}]." for k in range(len(self.proof.lemmas))), ""]
        places = (
            f"{prefix}steps[{k}]"
            for prefix, chain in zip(chains, self.proof.chains, strict=True)
            for k in range(len(chain.steps))
        )
        return {place: v for place, v in zip(places, self.proof.verdicts, strict=True) if not v.holds}

    def __str__(self) -> str:
        proof, faults = self.proof, self.faults
        lines = [f"Graph: {proof.graph}", *(f"Assumed: {claim}" for claim in proof.assumptions)]
        lines += [f"Taken to be positive: {proviso}" for proviso in proof.provisos]
        lines.append(f"Claim: {proof.start} = {proof.end}")
        for place, (step, _, _, reason, *_) in list(faults.items())[:_SHOWN]:
            lines += [f"! {step.left} = {step.right}  [{step.rule}]", f"      {place}: {reason}."]
        if faults:
            return "\n".join([*lines, f"The proof is invalid at {listing(faults, _SHOWN)}."])
        assumed, count = ", under its assumptions" * bool(proof.assumptions), len(proof.verdicts)
        return "\n".join([*lines, f"The proof is valid{assumed}: {count:,} kernel step{'s' * (count != 1)} replayed."])
