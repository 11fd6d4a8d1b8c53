"""Equations over bits, in which all that is asked of a counter-example is linear algebra."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Final, NamedTuple, TypeAlias

from docalc import limits
from docalc.graph.masks import first

FAIR: Final = Fraction(1, 2)


class Bit(NamedTuple):
    """One of the bits that make up a node's value."""

    node: str
    place: int = 0


Source: TypeAlias = Bit | str
"""A bit, or the name of a noise."""


class Span:
    """The sums of some vectors over the field of two elements, each held as an integer."""

    def __init__(self, vectors: Iterable[int]) -> None:
        self._basis: dict[int, int] = {}
        self._pivots = 0
        for vector in vectors:
            # A noise changes only what comes after it, so the earliest bit is a pivot that is seldom taken.
            while first(vector) & self._pivots:
                vector ^= self._basis[first(vector).bit_length()]
            if vector:
                self._basis[first(vector).bit_length()] = vector
                self._pivots |= first(vector)

    def residue(self, vector: int) -> int:
        """The same for two vectors just when their difference is in the span."""
        while reducible := vector & self._pivots:
            vector ^= self._basis[first(reducible).bit_length()]
        return vector

    @property
    def rank(self) -> int:
        return len(self._basis)

    def equals(self, other: Span) -> bool:
        return self.rank == other.rank and not any(map(self.residue, other._basis.values()))


@dataclass(frozen=True)
class Equations:
    """Each bit is the exclusive or of its sources, which come before it. `noise` has each noise's chance of 1."""

    sources: dict[Bit, tuple[Source, ...]]
    noise: dict[str, Fraction]

    def flips(self, seen: Iterable[Bit], held: Iterable[Bit] = ()) -> dict[Source, int]:
        """For each noise and bit, the vector of the seen bits that change with it while the `held` ones are set."""
        flipped: dict[Source, int] = dict.fromkeys([*self.noise, *self.sources], 0)
        flipped |= {bit: 1 << place for place, bit in enumerate(seen)}
        cut = set(held)
        for bit, sources in reversed(self.sources.items()):
            for source in () if bit in cut else sources:
                flipped[source] ^= flipped[bit]
        return flipped

    def blur(self, flips: Mapping[Source, int]) -> Span:
        """The span along which fair noises make the seen bits uniform."""
        return Span(flips[name] for name, chance in self.noise.items() if chance == FAIR)

    def biases(self, flips: Mapping[Source, int], blur: Span) -> dict[int, Fraction]:
        """For each way to change the seen bits beyond the blur, P(it does not happen) - P(it does)."""
        biases: dict[int, Fraction] = {}
        for name, chance in self.noise.items():
            if change := blur.residue(flips[name]):
                biases[change] = biases.get(change, 1) * (1 - 2 * chance)
        return biases

    def is_positive(self) -> bool:
        flips = self.flips(self.sources)
        return Span(flips[name] for name, chance in self.noise.items() if 0 < chance < 1).rank == len(self.sources)

    def agrees(self, other: Equations, seen: list[Bit]) -> bool:
        """True only if the seen bits have one distribution in both: the same blur, and the same biases beyond it."""
        mine, theirs = self.flips(seen), other.flips(seen)
        blur = self.blur(mine)
        return blur.equals(other.blur(theirs)) and self.biases(mine, blur) == other.biases(theirs, blur)

    def chance(self, seen: Mapping[Bit, int], held: Mapping[Bit, int]) -> Fraction:
        """The probability that the seen bits have their values, when the held ones are set to theirs."""
        flips = self.flips(seen, held)
        blur = self.blur(flips)
        wanted = sum(value << place for place, value in enumerate(seen.values()))
        for bit, value in held.items():
            wanted ^= flips[bit] * value
        chances = {0: Fraction(1)}
        for change, bias in self.biases(flips, blur).items():
            reached = {*chances, *(vector ^ change for vector in chances)}
            limits.SUMMANDS.check(len(reached))
            chances = {
                v: (chances.get(v, 0) * (1 + bias) + chances.get(v ^ change, 0) * (1 - bias)) / 2 for v in reached
            }
        return chances.get(blur.residue(wanted), Fraction(0)) / (1 << blur.rank)
