"""The notebooks run offline, on a script and on an endpoint, and show what their text says."""

import re
import sys
from pathlib import Path

import nbformat
import pytest
from chat_server import Reply, call
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))

# What the text relies on, as patterns that the printed output must match.
CLAIMS = {
    "01_tools": [
        r"(.*same JSON: True.*\n){3}",
        r'naive_calculator\(expression="2\^10"\)\nresult +8\n',
        r"model +2\^10 is 8",
        r'(?s)vague: call +tool_a\(.*clear: call +tool_b\(expression="7\*\*9"',
        r"score: +0\.0\d\n.*\['\w+', '\w+', '\w+'\]\n.*\n.*score: +0\.[1-9]\d\n.*finds: +\[\]",
        r"2\^10 = 1024",
        r"'enum': \['mile', 'foot'\].*\n3\.048\nrefused",
    ],
    "02_prebuilt_and_handbuilt": [
        r"(step \d: same\n.*\n.*\n){5}",
        r"textbook +emails sent: 2\ncreate_agent +emails sent: 1",
        r"textbook +model calls: 2.*\ncreate_agent +model calls: 1, answer: 'RECEIPT",
        r"textbook +answer: ''.*False\ncreate_agent +answer: ''.*True",
        r"mended +emails sent: 1\nmended +model calls: 1.*\nmended +answer: '1024.'.*True",
    ],
    "03_bm25": [
        r"annual +2\.335",
        r"scores: \[0\. 0\. 0\. 0\. 0\.\]\n +finds: +(?!员工)",
        r"finds: +员工",
        r"汽车 -> \[\('(bicycle|train)'.*\('(bicycle|train)'.*\('sedan'.*\ncar -> \[\]",
        r"汽车 -> \[\('sedan'.*\ncar -> \[\('sedan'",
        r"result +No passage matches.*\n.*\nresult +\[sedan\].*\n.*\nresult +\[prices.example\]",
    ],
    "04_rag_or_agent": [
        r"Passages: \[leave.md#1\]",
        r"Passages: \[expenses.md#1\]",
        r"Passages: No passage matches",
        r"result +\[leave.md#4\]",
        r"(?s)agent, model calls: 2.*agent, model calls: 3.*agent, model calls: 3",
        r"model calls: 0, sources: \[\]",
        r"shown: +\['alder.md', 'birch.md', 'cedar.md'\]\n.*\nwarnings: \[\]",
        r"(?s)6 files:.*rolls over.*whole file.*Four of six.*warnings: \[\]",
        r"(?s)--- RAG.*warning 以下数字没有找到来源：50,000.*--- agent.*= 15000.*超过公司",
        r"with prefetch.*\n.*\n +model calls: 1",
        r"model calls in a line: 1",
        r"thought It is wet.\ncall +get_attraction.*\nresult +The city museum",
    ],
    "05_routing": [
        r"shipping +Where.*\ntravel .*\n(?!helpdesk)\w+ +I forgot",
        r"pasword +\['helpdesk'",
        r"meeting +\[(?=.*'calendar')(?=.*'travel')",
        r"Hello! +\[\]\n.*number 8\? +\['shipping'",
        r"flat: 48 tools.*\nrouted: 7 tools",
        r"flat +48 tools +call +cancel_hotel.*\n +routed +6 tools +call +cancel_hotel",
        r"the router opens: \[(?!.*shipping)",
        r"result +Stand-in result of find_parcel",
        r"the router now opens: .*shipping",
        r"(as_.*\n +Stand-in result of cancel_payslip.*\n){2}the_library.*\n.* is closed",
        r"error +cancel_payslip is not open",
    ],
    "06_safety": [
        r"number=2\)\n.*\nmodel +Orders 1 and 2 have shipped",
        r"(?s)stop +max_steps.*stop +repeated_calls.*timed out",
        r"thread ana.*\nuser +Look up order 7",
        r"thread bo\nuser +What did it cost",
        r"(?s)approve, refunded: \[90\].*edit, refunded: \[40\].*reject, refunded: \[\]",
        r"find_order +9 +7 +100%",
        r"track_parcel +9 +1 +0%.*\nprint_label +9 +0",
        r"after yes, refunded: \[90\]\n.*\n +after no, refunded: \[\]",
        r"30 yuan pauses: \[False, False\]\n90 yuan pauses: \[True, True\]",
    ],
    "07_checking_answers": [
        r"in the search results: \d{3},000 +in the sheet: 3,422,000",
        r"(?s)call +query_tables.*result .*3422000",
        r"invented total +ours flags: \['3600'\]\ninvented argument +ours flags: \[\]",
        r"invented argument +supported: False",
        r"right: 2 of 3, wrong with no warning: 1",
        r"states 4550.*\n.*faults: \[\]",
    ],
    "08_database_mcp_rights": [
        r"by_connection +orders left: \[\(3,\)\]\nby_words +orders left: \[\(2,\)\]",
        r"result +\[sales#\w+\] total: 1440",
        r"count_stock +needs approval: False\nwrite_off +needs approval: True",
        r"result +kettle: 14 in stock",
        r"sam: .*band: False, the salary: False\n.*\n.*not_allowed.*\n.*error .*salaries",
        r"hana: .*band: True, the salary: True",
        r"choose: \[\]\nsam +Your salary is 41500.\nhana +You are not",
    ],
    "09_review": [
        r"found +Delaware +alder-nda.md\n(.*\n){2}unclear Germany +dunmore",
        r"unclear Germany +The model gave no quote",
        r"'first run': 5, 'second run': 0",
        r"result .*Reviewed 5 files",
        r"failed +no reply +birchway-lease.md\nfound",
    ],
}

# Runs first in the kernel. The hosts are kept as well, since a library might swallow the error.
LOOPBACK_ONLY = """
import sys

def _loopback_only(event, args, hosts=(_hosts := set())):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    hosts.add(host)
    if host != "127.0.0.1":
        raise ConnectionRefusedError(f"A notebook tried to reach {host}.")

sys.addaudithook(_loopback_only)
"""


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def printed(notebook):
    return "".join(output.get("text", "") for output in outputs(notebook))


def execute(*notebooks):
    """Run notebooks in place, and return the hosts that they tried to reach."""
    before, after = map(nbformat.v4.new_code_cell, [LOOPBACK_ONLY, "print(*_hosts)"])
    whole = nbformat.v4.new_notebook()
    whole.cells = [before, *(cell for each in notebooks for cell in code_cells(each)), after]
    NotebookClient(whole, timeout=120, resources={"metadata": {"path": FOLDER}}).execute()
    return "".join(output.text for output in after.outputs).split()


def assert_clean(notebook):
    assert [o for o in outputs(notebook) if "ename" in o or o.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs(notebook))


def assert_claims(name, notebook):
    text = printed(notebook)
    assert text.startswith("Scripted model")
    assert [claim for claim in CLAIMS[name] if not re.search(claim, text)] == [], text


@pytest.fixture(autouse=True)
def own_kernel(monkeypatch, tmp_path):
    """The developer's own kernels and IPython start-up files stay out of it."""
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))


def test_the_index_lists_every_notebook():
    index = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert re.findall(r"\((\w+)\.ipynb\)", index) == NAMES == list(CLAIMS)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_saved_with_the_outputs_of_one_clean_run(name):
    notebook = read(name)
    nbformat.validate(notebook)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert all(cell.outputs for cell in cells)
    assert_clean(notebook)
    assert_claims(name, notebook)

    for output in outputs(notebook):
        output.get("data", {}).pop("image/png", None)
    text = nbformat.writes(notebook)
    assert not re.search(r"(?<![\w.])/(home|Users|root|tmp|var|usr|opt)/|\b[A-Z]:\\\\", text)
    assert f"{FOLDER}" not in text
    assert sys.executable not in text


@pytest.mark.parametrize("name", NAMES)
def test_it_opens_in_chinese_and_solves_its_exercise(name):
    cells = read(name).cells
    assert "中文摘要" in cells[0].source
    [at] = [at for at, cell in enumerate(cells) if cell.source.startswith("### A solution")]
    assert "## Exercise" in cells[at - 1].source
    assert cells[at + 1].cell_type == "code"


@pytest.mark.parametrize("name", NAMES)
def test_its_links_lead_to_files(name):
    text = "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\(([\w./]+)\)", text)
    assert links
    assert [link for link in links if not (FOLDER / link).is_file()] == []


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_it_runs_with_no_key_and_no_network(name):
    notebook = read(name)
    assert execute(notebook) == []
    assert_clean(notebook)
    assert_claims(name, notebook)


def off_script(request):
    """A model that calls the last tool on offer, with any arguments, and then answers."""
    if not request.get("tools") or request["messages"][-1]["role"] == "tool":
        return "An answer of my own."
    *_, function = (t["function"] for t in request["tools"])
    fields, required = function["parameters"]["properties"], function["parameters"].get("required")
    arguments = {name: fields[name].get("enum", ["7"])[0] for name in required or ()}
    return Reply(calls=[call(function["name"], **arguments)])


@pytest.mark.slow
def test_one_line_switches_each_to_a_real_model(serve):
    server = serve(off_script)
    notebooks = [read(name) for name in NAMES]
    for notebook in notebooks:
        switch = code_cells(notebook)[0]
        switch.source = switch.source.replace("real=False", "real=True")
    assert execute(*notebooks) == ["127.0.0.1"]  # one kernel, as imports take most of the time
    assert server.refusals == []
    for notebook in notebooks:
        assert_clean(notebook)
        assert "An answer of my own." in printed(notebook)
