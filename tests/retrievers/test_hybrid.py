import pytest
from langchain_core.documents import Document
from sample_files import TopicEmbeddings

from toolrail.retrievers import KnowledgeBase


@pytest.fixture
def handbook(folder):
    (folder / "a.md").write_text("# One\nAnnual leave.\n# Two\nHotel limits.\n# Three\nLodging.")
    return folder


def ids(kb, query):
    return [document.id for document in kb.search(query)]


def test_meaning_crosses_languages_and_words_still_count(kb, handbook):
    hybrid = KnowledgeBase(kb.path, TopicEmbeddings())
    assert ids(hybrid, "年假") == []
    hybrid.sync(handbook)
    assert ids(hybrid, "年假") == ["a.md#1"]
    assert ids(hybrid, "lodging") == ["a.md#3", "a.md#2"]
    assert ids(hybrid, "limits") == ["a.md#2"]
    assert ids(hybrid, "zebra") == []
    assert [document.id for document in hybrid.as_retriever().invoke("holiday")] == ["a.md#1"]


def test_vectors_are_made_once_and_outlive_a_sync_without_embeddings(kb, handbook):
    KnowledgeBase(kb.path, TopicEmbeddings()).sync(handbook)
    file = handbook / "a.md"
    file.write_text("# Zero\nHoliday pay.\n" + file.read_text())
    kb.sync(handbook)
    embeddings = TopicEmbeddings()
    assert ids(KnowledgeBase(kb.path, embeddings), "年假") == ["a.md#1", "a.md#2"]
    assert embeddings.embedded == ["Zero\nHoliday pay."]


def test_another_model_gets_its_own_vectors_and_no_name_is_stored(kb, handbook):
    first, second = TopicEmbeddings(), TopicEmbeddings(reverse=True)
    first.model = second.model = "http://user:sk-secret@host/model"
    with KnowledgeBase(kb.path, first) as one, KnowledgeBase(kb.path, second) as two:
        one.sync(handbook)
        assert ids(two, "年假") == ids(one, "年假") == ["a.md#1"]
    assert len(first.embedded) == len(second.embedded) == 3
    kb.close()
    assert b"sk-secret" not in kb.path.read_bytes()


def test_a_failing_model_loses_no_passage_and_no_finished_vector(kb):
    class Failing(TopicEmbeddings):
        def embed_documents(self, texts):
            if self.embedded:
                raise ConnectionError("down")
            return super().embed_documents(texts)

    embeddings = Failing()
    hybrid = KnowledgeBase(kb.path, embeddings)
    with pytest.raises(ConnectionError):
        hybrid.add_documents(Document(f"leave {n}") for n in range(40))
    done, embeddings.embedded = len(embeddings.embedded), []
    assert len(hybrid.search("年假", 99)) == 40
    assert len(embeddings.embedded) == 40 - done


def test_the_end_of_a_chinese_passage_reaches_a_model_that_reads_little(kb):
    class Short(TopicEmbeddings):
        def embed_query(self, text):
            return super().embed_query(text[:190])

    hybrid = KnowledgeBase(kb.path, Short())
    hybrid.add_documents([Document("其他规定。" * 98 + "年假十天。", id="long"), Document("")])
    assert ids(hybrid, "holiday") == ["long"]
