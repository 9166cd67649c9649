import math
import random
import subprocess
import sys

import pytest
from langchain_core.documents import Document
from rank_bm25 import BM25Okapi

from toolrail.retrievers.index.bm25 import K1, B, query_weights
from toolrail.retrievers.tokenizer import tokenize


class Reference(BM25Okapi):
    """rank-bm25, with Lucene's idf in place of one that can be zero or negative."""

    def _calc_idf(self, holders):
        for term, n in holders.items():
            self.idf[term] = math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5))


def add(kb, *texts):
    kb.add_documents(Document(text, id=str(number)) for number, text in enumerate(texts))


def found(kb, query):
    return [document.page_content for document in kb.search(query)]


def test_scores_equal_rank_bm25s_through_any_history_of_changes(kb):
    rng = random.Random(0)
    vocabulary = [f"w{n}" for n in range(60)] + ["年假", "报销", "合同", "假期", "the"]
    corpus = {}
    for changes in (5000, 10, 4000, 4000, 1):  # enough to fill, and later to sweep, a block
        batch = [
            Document(" ".join(rng.choices(vocabulary, k=rng.randrange(9))), id=str(id_))
            for id_ in rng.choices(range(5000), k=changes)
        ]
        kb.add_documents(batch)
        corpus |= {document.id: document.page_content for document in batch}
        assert kb.count() == len(corpus)
        reference = Reference([tokenize(text) for text in corpus.values()], k1=K1, b=B)
        for _ in range(5):
            query = " ".join(rng.choices(vocabulary, k=4))
            weights = query_weights(tokenize(query)).items()
            scores = sum(weight * reference.get_scores([term]) for term, weight in weights)
            exact = dict(zip(corpus, scores, strict=True))
            results = kb.search(query, 10)
            ours = [document.metadata["score"] for document in results]
            assert ours == pytest.approx(sorted(scores, reverse=True)[:10])
            assert ours == pytest.approx([exact[document.id] for document in results])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("年假", "员工享有带薪年休假"),
        ("报销发票", "報銷須附發票"),
        ("報銷", "报销须附发票"),
        ("ＶＰＮ", "请先连接vpn再登录"),
        ("cafe resume", "CAFÉ Re\u0301sume\u0301"),
        ("refunding", "Refunds"),
        ("50000", "over 50,000 yuan"),
        ("IT", "Ask the IT desk"),
        ("reimburse", "reim\xadburse"),
        ("人力", "⼈⼒"),  # the radicals that PDFs put in place of characters
        ('"leave" AND -(x*) NEAR/2 \' OR 1=1; --\0\ud800', "Annual leave"),
    ],
)
def test_spellings_that_find_each_other(kb, query, text):
    add(kb, "Something else 其他内容", text)
    assert found(kb, query) == [text]


@pytest.mark.parametrize("query", ["", "  ", "？！*", "the of", "zebra", "恐龙", "的"])
def test_no_match_gives_nothing(kb, query):
    assert found(kb, query) == []
    add(kb, "The leave of staff", "员工的年假", "")
    assert found(kb, query) == []


def test_corpora_of_one_and_two_passages(kb):
    add(kb, "annual leave")
    assert kb.search("leave")[0].metadata["score"] > 0
    add(kb, "annual leave", "sick leave")
    assert found(kb, "sick leave") == ["sick leave", "annual leave"]


def test_k(kb):
    add(kb, *["leave"] * 9)
    assert [len(kb.search("leave", k)) for k in (0, 2, 99)] == [0, 2, 9]
    with pytest.raises(ValueError, match="number of results"):
        kb.search("leave", -1)


def test_documents_are_stored_as_given(kb):
    long = Document("leave " * 500, metadata={"source": "hr", "tags": ["a"]})
    ids = kb.add_documents([long, Document("hotel")])
    assert kb.add_documents([long]) == ids[:1]
    assert kb.count() == 2
    (result,) = kb.search("leave")
    assert result.metadata.pop("score") > 0
    assert (result.page_content, result.metadata) == (long.page_content, long.metadata)
    assert kb.search("hotel")[0].metadata["source"] == ids[1]


def test_a_failed_add_stores_nothing(kb):
    with pytest.raises(ValueError, match="Document"):
        kb.add_documents([Document("leave"), "hotel"])
    assert kb.count() == 0


def test_the_retriever_is_a_live_bm25_retriever(kb):
    retriever = kb.as_retriever(k=1)
    from langchain_community.retrievers import BM25Retriever

    assert isinstance(retriever, BM25Retriever)
    assert retriever.invoke("年假") == []
    add(kb, "年假十天", "病假五天")
    assert retriever.invoke("年假") == kb.search("年假", 1)
    retriever.k = 2
    assert len(retriever.invoke("年假")) == 2
    assert [document.page_content for document in retriever.docs] == ["年假十天", "病假五天"]
    scores = retriever.vectorizer.get_scores(retriever.preprocess_func("病假"))
    best = kb.search("病假", 1)[0]
    assert (retriever.docs[scores.argmax()].id, scores.max()) == (best.id, best.metadata["score"])


def test_only_the_retriever_loads_langchain_community_and_it_does_so_quietly(tmp_path):
    script = """import sys
from toolrail.retrievers import KnowledgeBase
kb = KnowledgeBase(sys.argv[1])
kb.search("leave")
assert not {"langchain_community", "langchain", "langgraph", "pypdf", "rjieba"} & set(sys.modules)
kb.as_retriever()"""
    command = [sys.executable, "-W", "always", "-c", script, tmp_path / "index.db"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "sunset" not in result.stderr


def test_a_word_that_jieba_does_not_know_beats_its_scattered_characters(kb):
    add(kb, "每年病假五天", "正式员工入职后享有带薪年假，共十天")
    assert kb.search("年假")[0].id == "1"


def test_a_files_name_and_folder_tell_twins_apart(kb, tmp_path):
    folder = tmp_path / "twins"
    names = ["华为采购合同.txt", "小米采购合同.txt", "Acme/lease.txt", "Globex/lease.txt"]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("付款期限为三十天。 Rent is due monthly.", "utf-8")
    kb.sync(folder)
    for query, name in zip(
        ["华为的付款期限", "小米的付款期限", "Acme rent", "Globex"], names, strict=True
    ):
        assert kb.search(query)[0].metadata["source"] == name
    assert kb.evidence("小米采购合同写了什么") >= 0.5
    assert kb.search("txt") == []
