"""A doubt about a query's result, as facts that can be worded in English or Chinese."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class CheckKind(NamedTuple):
    """One kind of doubt. Each text is a `str.format` template over a check's facts.

    Attributes:
        english: What a colleague is told. `chinese` says the same.
        advice: What to do about it. Only the model is told, since it names tools and SQL.
    """

    name: str
    english: str
    chinese: str
    advice: str = ""

    def check(self, **facts: Any) -> "Check":
        """A doubt of this kind. The facts must be plain data, as JSON holds it."""
        return Check(self, facts)


class Check(NamedTuple):
    """A fact that reads differently in each language is a dict with the keys "en" and "zh"."""

    kind: CheckKind
    facts: Mapping[str, Any]

    def english(self) -> str:
        return self.kind.english.format_map(self._facts_in("en"))

    def chinese(self) -> str:
        return self.kind.chinese.format_map(self._facts_in("zh"))

    def line(self) -> str:
        """The line that the model reads."""
        advice = self.kind.advice.format_map(self._facts_in("en"))
        return f"Check: {self.english()} {advice}".rstrip()

    def as_data(self) -> dict[str, Any]:
        """As a citation's metadata holds it."""
        wordings = {"en": self.english(), "zh": self.chinese()}
        return {"kind": self.kind.name, "facts": dict(self.facts), **wordings}

    def _facts_in(self, language: str) -> dict[str, Any]:
        facts = {}
        for name, fact in self.facts.items():
            facts[name] = fact[language] if isinstance(fact, dict) else fact
        return facts


def in_both(english: str, chinese: str) -> dict[str, str]:
    """A fact that has a wording in each language."""
    return {"en": english, "zh": chinese}
