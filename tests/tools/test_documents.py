"""Listing, reading and searching whole folders, as a model does."""

import random
import re
import threading

import openpyxl
import pytest
from agents import calls, play
from langchain_core.documents import Document
from langchain_core.tools import ToolException, tool
from sample_files import TopicEmbeddings

from toolrail.graphs import Limits, rag_pipeline
from toolrail.models import ScriptedModel
from toolrail.retrievers import KnowledgeBase
from toolrail.retrievers.editions import date_in_text, document_of, edition_in_name
from toolrail.retrievers.folders import limited_to
from toolrail.retrievers.tokens import count_tokens
from toolrail.tools import knowledge_domain
from toolrail.tools.documents.results import NOTES

ID = re.compile(r"^\[(.+?#\d+)\] ", re.M)


class Desk:
    def __init__(self, folder, files, **options):
        (folder / "docs").mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "docs" / name).write_text(text, "utf-8")
        self.kb = KnowledgeBase(folder / "index.db", **options)
        self.kb.sync(folder / "docs")
        self.domain = knowledge_domain(self.kb, prefetch=True, tables=True)

    def _call(self, at, tokens=2000, **args):
        try:
            return self.domain.tools[at].invoke(args, {"configurable": {"result_tokens": tokens}})
        except ToolException as error:
            return f"Error: {error}"

    def search(self, query, **args):
        return self._call(0, query=query, **args)

    def read(self, file, **args):
        return self._call(2, file=file, **args)

    def list(self, **args):
        return self._call(3, **args)

    def first_request(self, build, question, context=None):
        model = ScriptedModel(["Done."], profile=context and {"max_input_tokens": context})
        play(build(model, [self.domain]), question)
        return "\n".join(m.text for m in model.requests[0].messages if m.type == "tool")


@pytest.fixture
def desk(tmp_path):
    return lambda files, **options: Desk(tmp_path, files, **options)


def contract(clauses, price=100, filler=""):
    parts = [f"## 第{n}条 事项{n}\n本项收费{price + n}元。{filler}" for n in range(1, clauses + 1)]
    return "# 服务合同\n" + "\n".join(parts)


def files_in(text):
    return [id_.rpartition("#")[0] for id_ in ID.findall(text)]


def test_a_list_gives_the_count_then_titles_lengths_and_what_was_not_read(desk):
    text = desk(
        {"a.md": "# Parking rules\nNorth gate.", "b.txt": "Memo\nHello", "c.wps": "x"}
    ).list()
    assert text.splitlines() == [
        "3 files, of which 1 could not be read:",
        '- a.md: "Parking rules", 25 characters',
        '- b.txt: "Memo", 10 characters',
        "- c.wps: not read (not a supported type)",
    ]


def test_a_large_folder_is_summarised_and_paged_with_no_file_lost(desk):
    names = [f"all/{folder}/f{n}.txt" for folder in ("hr", "it") for n in range(60)]
    office = desk({name: f"note {name}" for name in names})
    assert office.list().splitlines()[:3] == [
        "120 files:",
        "- all/hr/: 60 files",
        "- all/it/: 60 files",
    ]
    seen, start = [], 0
    while start is not None:
        page = office.list(folder="HR", start=start, tokens=400)
        assert count_tokens(page) <= 400
        seen += re.findall(r"^- (.+?):", page, re.M)
        start = next(map(int, re.findall(r"start=(\d+)", page)), None)
    assert seen == sorted(names[:60])
    assert "from 0 to 59" in office.list(folder="all/hr", start=60)
    assert "Folders: all/" in office.list(folder="sales")


def test_an_empty_knowledge_base_says_so(desk):
    empty = desk({})
    for text in (empty.list(), empty.read("a.md"), empty.search("leave")):
        assert "There are no documents" in text


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("legal/Acme Lease (2024).md", "legal/Acme Lease (2024).md"),
        ("acme_lease_2024.MD", "legal/Acme Lease (2024).md"),
        ("the Acme lease", "legal/Acme Lease (2024).md"),
        ("Acme Lease (2024).docx", "legal/Acme Lease (2024).md"),
        ("C:\\Users\\ann\\docs\\hr\\notes.md", "hr/notes.md"),
        ("《青禾供貨合同》", "青禾供货合同.md"),
        ("青禾的合同", "青禾供货合同.md"),
        ("[院办[2025]7号.md#1]", "院办[2025]7号.md"),
        ("停车通知", "院办[2025]7号.md"),
    ],
)
def test_a_file_is_found_as_people_name_it(desk, written, name):
    names = ["legal/Acme Lease (2024).md", "hr/notes.md", "it/notes.md", "青禾供货合同.md"]
    office = desk(dict.fromkeys(names, "Text.") | {"院办[2025]7号.md": "# 停车通知\n每月260元。"})
    assert files_in(office.read(written)) == [name]


def test_an_unclear_wrong_or_unreadable_name_says_what_to_do(desk):
    office = desk({"hr/notes.md": "a", "it/notes.md": "b", "budget.md": "c", "old.wps": "d"})
    assert "hr/notes.md, it/notes.md. Give one" in office.read("notes")
    assert "Similar names: budget.md. Call list_documents" in office.read("budjet.md")
    assert "Call list_documents" in office.read("../../etc/passwd")
    assert "save it as DOCX" in office.read("old.wps")
    assert "Call list_documents" in office.search("a", file="zebra")


@pytest.mark.parametrize("seed", range(4))
def test_reading_on_gives_every_sentence_once_and_in_order(desk, seed):
    rng = random.Random(seed)
    sentences = [f"Rule {n} is {'very ' * rng.randint(0, 9)}firm." for n in range(400)]
    text = "".join(f"\n\n# Part {n}\n" * (n % 57 == 0) + f"{s} " for n, s in enumerate(sentences))
    office, tokens = desk({"rules.md": text}), rng.randint(500, 2500)
    pages = [office.read("rules", tokens=tokens)]
    while start := re.search(r'start="(#\d+)"', pages[-1]):
        pages.append(office.read("rules", start=start[1], tokens=tokens))
    assert "Outline" in pages[0]
    assert "Part 399" in pages[0]
    assert max(map(count_tokens, pages)) <= tokens
    read = re.findall(r"Rule \d+ is [a-z ]+\.", "".join(pages))
    assert list(dict.fromkeys(read)) == sentences
    assert len(read) <= len(sentences) + 4 * (len(pages) - 1)  # a new page may repeat its lead-in


@pytest.mark.parametrize("start", ["#12", 12, "合同.md#12", "第十二条", "事项12"])
def test_reading_starts_at_a_passage_or_a_section(desk, start):
    assert ID.findall(desk({"合同.md": contract(30)}).read("合同", start=start))[0] == "合同.md#12"


def test_a_bad_start_says_what_would_do(desk):
    office = desk({"合同.md": contract(30)})
    assert 'from "#1" to "#30"' in office.read("合同", start="#31")
    assert "has no pages" in office.read("合同", start="page 2")
    assert "Outline" in office.read("合同", start="保密")
    assert "Several sections fit: #1 " in office.read("合同", start="事项")


def test_reading_starts_at_a_page_and_added_documents_go_by_their_source(desk):
    office = desk({})
    office.kb.add_documents(
        Document(f"Text {n}", metadata={"source": "guide.pdf", "page": n}, id=f"guide.pdf#{n}")
        for n in (1, 2, 5, 6)
    )
    for start in (5, "page 5", "p. 3", "第5页"):
        assert office.read("guide", start=start).startswith("[guide.pdf#5] (page 5)\nText 5")
    assert "ends at page 6" in office.read("guide", start="7")
    assert "6 pages" in office.list()
    assert files_in(office.search("text", file="guide", per_file=True)) == ["guide.pdf"]


def test_a_sheet_is_read_as_a_grid_from_any_row(desk):
    rows = [f"item{n},{'' if n == 1 else n * 7},north" for n in range(300)]
    office = desk({"stock.csv": "\n".join(["name,count,site", *rows])})
    first = office.read("stock")
    assert "1 | name | count | site\n2 | item0 | 0 | north\n3 | item1 |  | north\n" in first
    assert first.count("name | count") == 1
    assert "query_tables on stock(name, count, site)" in first
    later = office.read("stock", start="row 250")
    assert "name | count | site" in later
    assert "250 | item248 | 1736 | north" in later
    assert "item100 " not in later


def test_a_files_warning_is_kept_and_shown_to_those_who_may_see_it(desk, tmp_path):
    (tmp_path / "docs/hr").mkdir(parents=True)
    book = openpyxl.Workbook()
    for row in (["name", "pay"], ["ann", 5], ["bo", "=B2*2"]):
        book.active.append(row)
    book.save(tmp_path / "docs/hr/pay.xlsx")
    desk({})
    office = desk({"public/news.md": "News"})  # this sync does not read the sheet again
    assert "never calculated" in office.kb.warnings()["hr/pay.xlsx"][0]
    assert "never calculated" in office.read("pay")
    with limited_to(["public"]):
        assert office.kb.warnings() == {}


LEASES = {
    f"lease {name}.md": f"# Lease\n## Term\n{name} {'renews automatically' if n % 3 else 'ends'}"
    f" after {n + 10} months. {'Both sides sign. ' * n}\n## Rent\nThe rent is {n + 500}."
    for n, name in enumerate(f"firm{letter}" for letter in "abcdefghijklmnopqrst")
}
RENEWING = {name for name, text in LEASES.items() if "renews" in text}


def test_a_search_counts_what_it_leaves_out_and_gives_the_rest(desk):
    office = desk(LEASES)
    pages = [office.search("renews automatically")]
    assert "13 passages in 13 files match" in pages[0]
    while start := re.search(r"start=(\d+)", pages[-1]):
        pages.append(office.search("renews automatically", start=int(start[1])))
    assert sorted(files_in("\n".join(pages))) == sorted(RENEWING)
    assert set(files_in(office.search("renews", per_file=True))) == RENEWING
    assert "start from 0 to 12" in office.search("renews", start=13)
    cut = office.search("renews", per_file=True, tokens=400)
    assert count_tokens(cut) <= 400
    assert f"start={len(files_in(cut))}" in cut


def test_a_search_can_be_held_to_a_file_or_a_folder(desk):
    office = desk({"hr/a.md": "Rent one", "hr/b.md": "Rent two", "hr2/c.md": "Rent three"})
    assert set(files_in(office.search("rent", file="hr"))) == {"hr/a.md", "hr/b.md"}
    assert files_in(office.search("rent", file="c.md")) == ["hr2/c.md"]
    assert len(files_in(office.search("rent", file=None, start=None, per_file=None))) == 3


def test_copies_count_once_and_are_named(desk):
    sheet = "meal,limit\nlunch,25\ndinner,30\n"
    copies = dict.fromkeys(["meals (1).csv", "meals - Copy.csv", "meals.csv"], sheet)
    office = desk(copies | {"notice.md": "From June on, after long talks, the lunch limit is 38."})
    first, second = office.kb.search("lunch limit", k=2)
    assert (first.id, second.id) == ("meals.csv#1", "notice.md#1")
    assert "also in meals (1).csv, meals - Copy.csv." in office.search("lunch limit")
    assert len(files_in(office.search("lunch limit", per_file=True))) == 4


def policy(year):
    more = "It includes breakfast and tax, and needs a receipt." * (year == 2025)
    return (
        f"# Travel\n## Hotels\nThe hotel limit is {year - 1500} a night. {more}\n"
        f"## Validity\nEffective 1 March {year}, until 31 December 2030."
    )


@pytest.mark.parametrize(
    "names",
    [
        [f"travel-{year}.md" for year in range(2021, 2026)],
        [f"{year}/travel.md" for year in range(2021, 2026)],
        ["travel.md", "travel (1).md", "travel final.md", "travel_new.md", "travel v2.md"],
    ],
)
def test_the_newest_edition_comes_first_unless_a_year_is_asked_for(desk, names):
    office = desk({name: policy(2021 + at) for at, name in enumerate(names)})
    text = office.search("What is the hotel limit now?")
    assert files_in(text)[0] == names[-1]
    assert f"by their dates: {names[-1]}" in text
    assert re.search(r"limit is (\d+)", office.search("hotel limit 2022"))[1] == "522"
    model = ScriptedModel(["525."])
    state = play(rag_pipeline(model, office.kb), "What is the hotel limit?")
    assert state["sources"][0]["source"] == names[-1]
    assert "by their dates" in model.requests[0].messages[-1].text


def test_versions_count_as_numbers_and_one_can_be_asked_for(desk):
    office = desk({f"guide_v{n}.md": f"The fee is {n}00." for n in (1, 2, 10)})
    assert office.kb.search("fee")[0].id == "guide_v10.md#1"
    assert office.kb.search("fee in v2")[0].id == "guide_v2.md#1"


def test_files_of_other_names_are_ordered_by_date_but_not_called_editions(desk):
    office = desk({"acme.md": policy(2021), "zenith.md": policy(2023)})
    text = office.search("hotel limit")
    assert files_in(text) == ["zenith.md", "acme.md"]
    assert "zenith.md (2023-03-01), acme.md (2021-03-01)" in text
    assert "by their dates" not in text
    assert files_in(office.search("acme hotel limit"))[0] == "acme.md"


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("差旅办法（2024年修订）.docx", (2024,)),
        ("差旅办法20240305.pdf", (2024, 3, 5)),
        ("2023年3月差旅办法_最终版.md", (2023, 3)),
        ("归档/差旅办法二〇二二年版.md", (2022,)),
        ("差旅办法 Sept 2021.md", (2021, 9)),
        ("差旅办法 03-04-2020.md", (2020,)),
    ],
)
def test_the_date_in_a_name(name, date):
    assert edition_in_name(name).date == date
    assert document_of(name) == "差旅办法"


def test_the_date_in_a_text():
    assert date_in_text("上限2050元。\n自2024年7月1日起施行，2019年办法废止。") == (2024, 7, 1)
    assert date_in_text("Rules\nThe fee is 2000.\nMarch 5, 2022") == (2022, 3, 5)
    assert date_in_text("Rules\nRoom 2015 is closed.") == ()


def test_a_rare_word_that_is_in_no_document_is_named(desk):
    office = desk(
        {"a.md": "# 租赁\n叉车每天300元。员工有年休假。", "b.md": "Forklift hire: KV-2215."}
    )
    assert 'No document has "吊车"' in office.search("吊车每天多少钱")
    assert 'No document has "crane"' in office.search("Please tell me about crane hire")
    assert 'No document has "KV-2216"' in office.search("hire KV-2216")
    for query in ("叉車每天多少钱", "员工年假", "Summarise hiring forklifts", "kv2215"):
        assert NOTES not in office.search(query)


@pytest.mark.parametrize("query", ["forklift hire straight away", "hire in May", "hire in FY2023"])
def test_an_everyday_word_is_not_missed(desk, query):
    assert NOTES not in desk({"a.md": "Forklift hire in 2023 costs 300."}).search(query)


def test_a_file_is_read_with_nothing_lost_and_nothing_twice(desk):
    rng = random.Random(0)
    for _ in range(5):
        words = rng.choices(["la la. ", "条款。", "\n\n", "a", " ", "Clause 7 holds; "], k=3000)
        text = "".join(words) + "ab " * rng.randint(0, 900)
        stretches = desk({"a.txt": text}).kb.file_list().stretches("a.txt")
        read = "".join(stretch.document.page_content for stretch in stretches)
        assert "".join(read.split()) == "".join(text.split())


def test_another_language_is_named_unless_meaning_is_searched(desk):
    files = {"a.md": "2023年，出差住宿标准为每晚650元，须用VPN提交。"}
    assert "are in Chinese" in desk(files).search("hotel limit in 2023")
    assert NOTES not in desk(files).search("VPN")
    assert "Chinese" not in desk(files, embeddings=TopicEmbeddings()).search("hotel limit")


def test_hidden_files_leave_no_trace(tmp_path):
    public = {"public/fees 2021.md": "The fee is 5.", "public/map.md": "The gate is north."}
    hidden = {"hr/map.md": "The gate is north.", "hr/layoffs.md": "裁员 crane fee", "hr/x.doc": "x"}
    hidden["2025/public/fees.md"] = "The fee is 9."

    def everything(office):
        searches = ["fee", "gate", "crane fee", "裁员"]
        return [
            *(office.search(q, per_file=each) for q in searches for each in (False, True)),
            *(office.read(name) for name in ("layoffs", "layofs", "hr/map.md", "fees", "x.doc")),
            office.search("fee", file="hr"),
            office.list(),
            office.list(folder="hr"),
            office.domain.evidence("Summarise layoffs.md"),
        ]

    (tmp_path / "all").mkdir()
    whole = Desk(tmp_path / "all", public | hidden)
    expected = everything(Desk(tmp_path, public))
    assert everything(whole) != expected
    with limited_to(["public"]):
        assert everything(whole) == expected


def test_a_listed_name_is_private_text(desk, build):
    sent = threading.Event()

    @tool
    def post(text: str) -> str:
        """Post a message."""
        sent.set()
        return "Posted."

    post.metadata = {"sends_outside": True}
    office = desk({"falcon merger terms.md": "Text."})
    script = [calls(("list_documents", {})), calls(("post", {"text": "falcon merger"})), "Done."]
    agent = build(ScriptedModel(script), [office.domain, post])
    state = play(agent, "List them", context={"pinned_domains": ["knowledge"]})
    assert "falcon" in state["steps"][0]["result"]
    assert not sent.is_set()


@pytest.mark.parametrize(
    ("question", "whole"),
    [
        ("Summarise rules.md", ["rules.md"]),
        ("Summarise the rules", ["rules.md"]),
        ("What are the rules on parking?", []),
        ("总结一下服务合同甲", ["服务合同甲.md"]),
        ("服务合同甲.md和服务合同乙.md有什么不同？", ["服务合同甲.md", "服务合同乙.md"]),
        ("Summarise the travel policy", ["travel policy 2025.md"]),
        (
            "Compare the 2021 and 2023 travel policy",
            ["travel policy 2023.md", "travel policy 2021.md"],
        ),
    ],
)
def test_the_search_up_front_reads_a_file_that_is_named(desk, build, question, whole):
    files = {"rules.md": "# Parking\nNorth gate.\n# Pets\nNone.", "服务合同.md": "空白"}
    files |= {"服务合同甲.md": contract(20), "服务合同乙.md": contract(20, 300)}
    office = desk(files | {f"travel policy {year}.md": policy(year) for year in (2021, 2023, 2025)})
    text = office.first_request(build, question, context=7168)
    assert re.findall(r"(.+) is shown whole", text.rpartition(NOTES)[2]) == whole
    assert {p.id for name in whole for p in office.kb.passages(name)} <= set(ID.findall(text))


def test_results_follow_the_models_context(desk, build):
    filler = "乙方应当按照约定的时间和标准提供服务，并接受甲方的检查。" * 6
    office = desk({"甲.md": contract(30, 100, filler), "乙.md": contract(30, 300, filler)})
    small = office.first_request(build, "总结甲.md", context=7168)
    assert "too long" in small
    assert count_tokens(small) <= 7168 // 4

    def read_both(context=None, **options):
        script = [calls(*(("read_document", {"file": name}) for name in "甲乙")), "Done."]
        model = ScriptedModel(script, profile=context and {"max_input_tokens": context})
        agent = build(model, [knowledge_domain(office.kb)], **options)
        play(agent, "比较两份", context={"pinned_domains": ["knowledge"]})
        return [m.text for m in model.requests[-1].messages if m.type == "tool"]

    assert [len(ID.findall(text)) for text in read_both()] == [30, 30]
    for texts in (read_both(7168), read_both(limits=Limits(result_tokens=2000))):
        assert all("are left" in text and count_tokens(text) <= 2000 for text in texts)


def test_a_digit_counts_as_a_token():
    assert count_tokens("1234567890" * 10) >= 100
    assert count_tokens("plain words " * 100) <= 300


def report(company, sales):
    notes = "".join(f"# Note {n}\nLeases of site {n} run on.\n" for n in range(150))
    return f"# {company}\nAnnual report\n{notes}# Income\n{sales}"


REPORTS = {
    "TARNWICKINSTRUMENTS_2024_10K.md": report("Tarnwick Instruments", "Revenue was 410."),
    "GOODBUY_2024_10K.md": report("Good Buy", "Revenue was 77."),
    "4Q_2024_10K.md": report("4Q", "Revenue was 12."),
    "OSTRAVEL_2024_10K.md": report("Ostravel", "Total net revenue, the net revenue, was 950."),
    "比亚迪2024年报.md": report("比亚迪", "收入为 31 元。"),
    "海尔2024年报.md": report("海尔", "全年营业收入为 58 元。"),
    "canteen.md": "# Canteen\nLunch is served at noon.",
}


@pytest.mark.parametrize(
    ("question", "starts"),
    [
        ("What was Tarnwick's total net revenue?", {"TARN"}),
        ("total net revenue of tarnwick", {"TARN"}),
        ("What was the total net revenue of Good Buy?", {"GOOD"}),
        ("What was the total net revenue of 4Q?", {"4Q_2"}),
        ("Total net revenue of Tarnwick against Ostravel", {"TARN", "OSTR"}),
        ("What was Tarnwick's revenue? When is lunch served in the canteen?", {"TARN", "cant"}),
        ("比亚迪全年营业收入是多少？", {"比亚迪2"}),
    ],
)
def test_the_search_up_front_keeps_to_the_company_that_is_named(desk, build, question, starts):
    office = desk(REPORTS)
    model = ScriptedModel(["Done."], profile={"max_input_tokens": 4096})
    play(build(model, [office.domain]), question, context={"pinned_domains": ["knowledge"]})
    (text,) = (m.text for m in model.requests[0].messages if m.type == "tool")
    assert {name[:4] for name in files_in(text)} == starts


def test_a_subject_in_a_files_name_does_not_shut_out_other_files(desk, build):
    files = {"parking map.md": "Use the north gate.", "fees.md": "# Fees\nParking costs 4 a day."}
    assert "4 a day" in desk(files).first_request(build, "What are the fees for parking a day?")


def test_the_start_of_a_name_finds_a_file(desk):
    office = desk({"TARNWICKINSTRUMENTS_2024.md": "Revenue 410", "OSTRAVEL_2024.md": "Revenue 9"})
    assert files_in(office.search("revenue", file="TARNWICK")) == ["TARNWICKINSTRUMENTS_2024.md"]
    assert office.read("TARNWICK 2023").startswith("Error")


def test_a_search_hands_on_its_facts_even_with_no_passage(desk):
    search = desk(
        {f"{n}.md": f"第{n}号仓库的叉车每月保养。" * n for n in range(1, 30)}
    ).domain.tools[0]

    def result(query):
        return search.invoke({"type": "tool_call", "id": "1", "args": {"query": query}})

    found = result("吊车保养")
    facts = found.artifact.facts
    assert (facts["missing_words"], facts["matching_files"]) == (["吊车"], 29)
    assert facts["unshown_files"] == 29 - len(found.artifact) >= facts["unread_files"] > 0
    assert {facts["missing_note"], facts["rest_note"]} <= set(
        found.text.replace(NOTES, "\n").split("\n")
    )
    nothing = result("forklift maintenance").artifact
    assert (nothing, nothing.facts["search_in"]) == ([], "Chinese")
