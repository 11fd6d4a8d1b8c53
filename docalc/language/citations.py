"""The reasons that steps cite, in one spelling."""

from __future__ import annotations

import re
from collections.abc import Iterator

from lark import Token

from docalc.language.markup import unescape
from docalc.language.names import Names
from docalc.language.pieces import start_of
from docalc.language.written import Mistake

# The first words of the usual reasons. They are reasons even in a graph that has a node of that name.
_REASON = re.compile(
    r"(?i:algebra|arithmetic|assumption|bayes|chain|conditioning|consistency|definition|effectiveness|exclusion"
    r"|ignorability|independence|lemma|marginali[sz]|merging|rule|by\b|total|un-?nesting"
    r"|[dm][-– ]separat|action|insertion)|R[123]\b"
)
_RULE = re.compile(r"(?i:(?:by )?(rules? ?|r)?)([0-9]+)(?::.*| of .*)?")


class Citations:
    """Reads the citations of one derivation, which may name its lemmas."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._lemmas: set[str] = set()
        self._known: dict[str, tuple[str, ...]] = {"=": ()}

    def declare(self, heading: Token) -> str:
        """The name in `lemma NAME:`."""
        name = unescape(heading[: heading.rindex(":")].split()[-1])
        if name in self._lemmas:
            raise Mistake(start_of(heading), f"there is already a lemma {name}. Give this one another name.")
        self._lemmas.add(name)
        return name

    def read(self, note: Token) -> tuple[str, ...]:
        """The reasons in a citation, or those written over an equals sign."""
        if note.value not in self._known:
            is_bare = note.type == "EQUALS" and not note.endswith("{=}")
            self._known[note.value] = () if is_bare else tuple(self._reasons(self._words(note)))
        return self._known[note.value]

    def _words(self, note: Token) -> str:
        words = unescape(re.sub(r"^\\\w+\*?\{(\\\w+\{)?|\}?\} *\{=\}$|\}$", "", note)).replace("~", " ").strip(" .")
        words = words[1:-1].strip(" .") if words[:1] + words[-1:] in ("[]", "()") else words
        first = re.split(r"\W", words)[0]
        is_reason = _REASON.match(words) or first in self._lemmas or note.type == "EQUALS"
        if not is_reason and self._names.find(first, start_of(note)):
            raise Mistake(start_of(note), f"this could cite a reason or multiply by {first}. Write [by ...], or use *.")
        return words

    def _reasons(self, words: str) -> Iterator[str]:
        in_rules = False
        for written in re.split(r"[,;]| (?:and|\+) (?=(?i:r(?:ule)? ?)?[123]\b)", words):
            part = " ".join(written.split())
            name, rule = re.sub(r"^(?i:(by )?(lemma )?)", "", part), _RULE.fullmatch(part)
            # The 3 of "rules 2, 3" is a rule too.
            in_rules = bool(rule and (rule[1] or in_rules))
            if name in self._lemmas and not (in_rules and name == part):
                yield f"by {name}"
            elif rule and in_rules:
                yield f"rule {rule[2]}"
            elif name != part:
                yield name.lower() if _REASON.match(name) and part[3:] == name else f"by {name}"
            elif re.search(r"[^\W\d]", part):
                yield part.lower()
