"""Which source an answer's figure comes from. One is named only where it is sure."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from toolrail.graphs.figures.citations import Citation
from toolrail.graphs.figures.matching import Claim, is_year
from toolrail.graphs.figures.report import UNSURE, Traced, traced
from toolrail.graphs.figures.tracing import CONVERTED, SAME, Hit, Tracer, origin_in

# A citation is blank by now, so one after the full stop still belongs to its sentence.
_SENTENCE_END = re.compile(r"\n|[。！？!?] *|\. +(?![a-z ])|\Z")
_MOST_CITED = 20  # on either side of a figure, within its sentence


class Origins:
    """Looks up the `claims` of an answer's `prose`. `counts` are the lengths of its lists."""

    def __init__(
        self,
        prose: str,
        claims: list[Claim],
        citations: Sequence[Citation],
        counts: set[int],
        tracer: Tracer,
    ) -> None:
        self._counts, self.tracer = counts, tracer
        self._ends = [end.end() for end in _SENTENCE_END.finditer(prose)]
        self._citations = defaultdict[int, list[Citation]](list)  # by sentence
        self._everywhere: list[str] = []
        for citation in citations:
            self._citations[bisect_right(self._ends, citation.start)].append(citation)
            self._everywhere += [name for name in citation.known if name not in self._everywhere]
        # A line such as "Source: [a.md#1]" speaks for every sentence that cites nothing itself.
        self._has_source_line = bool(self._citations.keys() - set(map(self.sentence_of, claims)))
        self._files: dict[str, Sequence[str]] = {}  # by each name that can be cited
        self._of_results: set[str] = set()
        for source in tracer.sources:
            if source.origin == "tool":
                self._of_results.update([*source.ids, *source.files])
            self._files |= dict.fromkeys([*source.ids, *source.files], source.files)

    def sentence_of(self, claim: Claim) -> int:
        return bisect_right(self._ends, claim.figure.start)

    def look_up(self, claim: Claim) -> Traced:
        """The first source that holds the figure and rests on no invention, or else a fault."""
        text = claim.figure.text
        hits = [hit for hit in self.tracer.hits(claim) if not hit.source.is_schema]
        fault = None
        for found in self._candidates(claim, [hit for hit in hits if not hit.is_opposite]):
            if found["supported"]:
                return found
            fault = fault or found
        if any(hit.is_opposite for hit in hits):
            return traced(text, None) | {"opposite": True}
        return fault or traced(text, None)

    def _candidates(self, claim: Claim, hits: list[Hit]) -> Iterator[Traced]:
        """What the sentence cites, then the data of calls, then what was said."""
        text, names = claim.figure.text, self.cited_for(claim)
        binding = names or (self._everywhere if self._has_source_line else [])
        data, in_other_files = self._split(hits, binding)
        cited = []
        for name in names:
            cited += [hit for hit in data if hit.source.is_cited_by([name])]
        asked = next((hit for hit in hits if hit.source.origin == "question"), None)

        if asked and not claim.is_telling:  # the data may hold a small number by chance
            is_cited_exactly = cited and claim.unit and cited[0].rank == SAME
            if not is_cited_exactly and not (data and data[0].rank < asked.rank):
                yield origin_in(text, asked.source)
        yield from (origin_in(text, hit.source) for hit in cited)
        if not claim.is_telling and "count" in claim.takes and claim.value in self._counts:
            yield traced(text, "arithmetic", "count")
        if data and (not asked or data[0].rank <= asked.rank):
            yield self._named_if_sure(claim, data)
        for origin in ("question", "arithmetic", "instructions", "earlier answer"):
            yield from (origin_in(text, hit.source) for hit in hits if hit.source.origin == origin)
        for hit in in_other_files[:1]:
            if is_year(claim.figure):
                yield traced(text, hit.source.origin, UNSURE)
            elif claim.is_telling or (claim.unit and hit.rank == SAME):
                yield traced(text, None) | {"cited": binding[0], "found_in": hit.source.ids[0]}

    def cited_for(self, claim: Claim) -> list[str]:
        """What the figure's sentence cites. A citation follows its figure, so that one is first."""
        end, names = claim.figure.end, []
        citations = self._citations.get(self.sentence_of(claim), [])
        at = bisect_right(citations, end - 1, key=lambda citation: citation.start)
        after, before = citations[at : at + _MOST_CITED], citations[max(0, at - _MOST_CITED) : at]
        for citation in [*after, *reversed(before)]:
            names += citation.known
        return names

    def _split(self, hits: list[Hit], cited: list[str]) -> tuple[list[Hit], list[Hit]]:
        """The passages and results that may be the source, and those of files not cited."""
        files: set[str] = set()
        for name in cited:
            files.update(self._files.get(name, ()))
        cites_a_result = not self._of_results.isdisjoint(cited)
        allowed, others = [], []
        for hit in hits:
            needs_citing = (
                hit.source.origin == "passage" or cites_a_result
            )  # queries often go uncited
            if files and needs_citing and hit.source.files and files.isdisjoint(hit.source.files):
                others.append(hit)
            elif hit.source.origin in ("passage", "tool"):
                allowed.append(hit)
        return allowed, others

    def _named_if_sure(self, claim: Claim, hits: list[Hit]) -> Traced:
        """It is not sure if several files or tools hold the figure, or one may by chance."""
        sound = [hit for hit in hits if origin_in("", hit.source)["supported"]] or hits
        equals = [hit for hit in sound if hit.rank == sound[0].rank]
        cited = [hit for hit in equals if hit.source.is_cited_by(self._everywhere)]
        best = cited or [hit for hit in equals if hit.source.origin == "tool"] or equals
        rank, source = best[0].rank, best[0].source
        if source.origin == "passage" and not cited:  # a cited file may hold it in another form
            best = best + [hit for hit in sound if hit.source.is_cited_by(self._everywhere)]
        is_alone = len({hit.source.files or hit.source.name for hit in best}) == 1
        if source.origin == "tool":
            is_likely = rank < CONVERTED or not source.is_remark or claim.value > 10
        else:
            is_only_file = len(set(self._files.values())) == 1
            is_likely = bool(cited) or is_only_file or (rank == SAME and bool(claim.unit))
        if is_alone and (is_likely or claim.is_telling):
            return origin_in(claim.figure.text, source)
        return traced(claim.figure.text, source.origin, UNSURE, source.inputs, source.doubts)
