"""Numbers, codes and characters that people write in more than one way."""

import pytest
from langchain_core.documents import Document

from toolrail.retrievers.excerpts import matching_spans


@pytest.mark.parametrize(
    ("one", "other", "different"),
    [
        ("第585条", "第五百八十五条", "第五百五十八条"),
        ("第 105 條", "第一百〇五条", "第一百五十条"),
        ("第１０章", "第十章", "第十条"),
        ("KV2215", "KV-2215", "KV-2251 and LM-2215"),
        ("kv 2215", "KV2215", "KV2251"),
        ("A1-B2", "a1b2", "B1-A2"),
        ("3.2.1", "v3.2.1", "3.1.2 and 2.1 and 1.2.3"),
        ("2024.03.05", "2024-03-05", "2024.04.06"),
        ("636800", "636,800.00", "636"),
        ("10^6", "10⁶", "106"),
        ("⻩⻛⻔", "黄风门", "黄"),
    ],
)
def test_spellings_find_each_other(kb, one, other, different):
    for query, text in ((one, other), (other, one)):
        kb.add_documents([Document(different, id="different"), Document(text, id="same")])
        assert kb.search(query)[0].id == "same"


def test_a_version_is_found_by_its_start_and_not_by_its_digits(kb):
    kb.add_documents([Document("3.2.1", id="release")])
    assert [len(kb.search(query)) for query in ("3.2", "1.2.3", "2.1")] == [1, 0, 0]


def test_an_article_is_marked_as_a_match_in_its_other_spelling():
    assert matching_spans("见第五百八十五条和第九条", "第585条") == [(1, 8)]
