import json
import random

import pytest
from chat_server import USAGE, Reply, call

from toolrail.cli.main import main
from toolrail.graphs.evaluation.values import states
from toolrail.graphs.settings import Settings


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(cases, *flags, encoding="utf-8"):
        lines = (json.dumps(case, ensure_ascii=False) for case in cases)
        (tmp_path / "cases.jsonl").write_text("\r\n".join(lines), encoding)
        code = main(["eval", "answers", str(tmp_path / "cases.jsonl"), "--offline", *flags])
        return code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("answer", "value", "stated"),
    [
        ("It is ¥15,000.00.", 15000, True),
        ("违约金是1.5万元", 15000, True),
        ("违约金是15万元", 15000, False),
        ("违约金是15万元", 15, False),
        ("It is 150000.", 15000, False),
        ("A rise of 33.333%.", 33.33, True),
        ("It is 12.4.", 12, False),
        ("A change of -5.2 million", -5.2, True),
        ("It decreased by about $5.2 million", -5.2, True),
        ("同比下降了 5.2%", -5.2, True),
        ("It increased by 5.2", -5.2, False),
        ("It fell to 5.2", -5.2, False),
        ("From 3-5 days", 5, True),
        ("See [leave.md#12].", 12, False),
        ("On 2026-03-12.", 12, False),
        ("It is not 650.", 650, False),
        ("不得超过 650 元", 650, True),
        ("没有超过上限", "超过", False),
        ("It doesn’t exceed it", "exceed", False),
        ("由**财务 总监**审批", "财务总监", True),
        ("Ask the CFOs", "CFO", False),
        ("到期日是2026年3月5日", "2026-03-05", True),
        ("到期日是2025年3月5日", "2026-03-05", False),
        ("By March 5th, 2026", "2026-03-05", True),
        ("By 5 March 2025", "2026-03-05", False),
        ("By March 15", "2026-03-05", False),
    ],
)
def test_values_are_read_as_a_person_reads_them(answer, value, stated):
    assert states(answer, value) is stated


def test_any_amount_is_found_in_any_spelling_and_no_other_is():
    rng = random.Random(1)
    for _ in range(300):
        cents = rng.randrange(1, 10**10)
        spelled = rng.choice(["{:,.2f}", "{:.2f}", "${:,.3f}", "共{:.2f}元"]).format(cents / 100)
        assert states(f"It is {spelled}.", cents / 100)
        assert not states(f"It is {spelled}.", cents / 100 + 1)


@pytest.mark.parametrize(
    ("driver", "replies"),
    [
        ("native", ["Red."]),
        ("react", ["Final Answer: Red."]),
        ("guided", ['{"need": "a colour", "tool": "none"}', " It is red.\nAnswer: Red."]),
    ],
)
def test_tokens_are_counted_once_with_any_driver(serve, evaluate, driver, replies):
    server = serve(replies)
    case = {"question": "Calculate the colour.", "expect": "red"}
    report = json.loads(evaluate([case], "--json", "--driver", driver)[1])
    assert (len(server.requests), report["mean_model_calls"]) == (len(replies), 1)
    assert report["mean_input_tokens"] == len(replies) * USAGE["prompt_tokens"]


def test_the_report_counts_each_kind_of_outcome(serve, evaluate):
    calculate = Reply(calls=[call("calculator", expression="6*7")])
    server = serve([calculate, "It is 42.", "Hello.", "巴黎", "文档中没有提到。", "It is red."])
    cases = [
        {"question": "Calculate 6*7", "expect": 42, "tools": "calculator", "kind": "sums"},
        {"history": ["Hi"], "question": "首都是哪里？", "expect": [["Paris", "巴黎"]]},
        {"question": "Who won?", "no_answer": True},
        {"question": "Which colour?", "expect": "blue", "forbid": "red", "tools": "calculator"},
    ]
    code, output, _ = evaluate(cases, "--json", "--floor", "0.8", encoding="utf-16")
    report = json.loads(output)
    assert (code, report["accuracy"], report["unflagged_errors"]) == (1, 0.75, 1)
    assert report["kinds"]["sums"]["mean_model_calls"] == 2
    assert report["results"][3]["faults"] == [
        "lacks 'blue'",
        "states 'red'",
        "did not run calculator",
    ]
    assert [m["content"] for m in server.requests[3]["messages"][1:3]] == ["Hi", "Hello."]


def test_a_broken_run_resumes_and_a_finished_one_starts_afresh(serve, evaluate):
    cases = [{"question": "First?", "expect": "one"}, {"question": "Second?", "expect": "two"}]
    serve(["One."])
    assert evaluate(cases)[0] == 1
    serve(["Two."])
    assert "Accuracy: 100%" in evaluate(cases)[1]
    serve(["None.", "Two."])
    assert "Accuracy: 50%" in evaluate(cases)[1]


def test_kept_answers_are_graded_anew_with_no_model(serve, evaluate, tmp_path):
    server = serve(["Red."])
    flags = ["--results", str(tmp_path / "results.jsonl"), "--floor", "1"]
    assert evaluate([{"question": "Colour?", "expect": "blue"}], *flags)[0] == 1
    assert evaluate([{"question": "Colour?", "expect": "red"}], *flags)[0] == 0
    assert len(server.requests) == 1


def test_a_logged_run_becomes_a_case(serve, tmp_path):
    serve([Reply(calls=[call("calculator", expression="6*7")]), "6 times 7 is 42."])
    assert main(["ask", "Calculate 6*7", "--offline"]) == 0
    assert main(["eval", "answers", str(tmp_path / "new.jsonl"), "--add-run", "1"]) == 0
    assert json.loads((tmp_path / "new.jsonl").read_text()) == {
        "id": f"run-{Settings.from_env().log().get(1)['run_id']}",
        "question": "Calculate 6*7",
        "expect": [42],
        "tools": ["calculator"],
    }


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ([], "holds no case"),
        ([{"question": "Why?"}], "line 1: Value error, nothing is graded"),
        (
            [{"question": "Why?", "expect": 1}, {"question": "Why?", "expected": 1}],
            "line 2: there is no key 'expected'. Use question,",
        ),
    ],
)
def test_a_bad_file_is_named_before_any_model_loads(evaluate, cases, cause):
    code, _, errors = evaluate(cases)
    assert code == 1
    assert cause in errors


@pytest.mark.parametrize("doubt", ["was rated down", "has a warning"])
def test_a_doubted_run_needs_the_operators_value(serve, tmp_path, capsys, doubt):
    answer = "It is fine." if doubt == "was rated down" else "It is 650 × 6 = 4,321 yuan."
    serve(lambda request: answer)
    for question in ("Hello", "What is the cap?"):
        assert main(["ask", question, "--offline", "--thread", "t"]) == 0
    log = Settings.from_env().log()
    run_id = log.recent(1)[0]["run_id"]
    log.rate(run_id, "down" if doubt == "was rated down" else "up")

    add = ["eval", "answers", str(tmp_path / "new.jsonl"), "--add-run", run_id]
    assert main(add) == 1
    assert doubt in capsys.readouterr().err and not (tmp_path / "new.jsonl").exists()
    assert main([*add, "--expect", "3,900.5", "--expect", "007", "--forbid", "4321"]) == 0
    assert json.loads((tmp_path / "new.jsonl").read_text()) == {
        "id": f"run-{run_id}",
        "question": "What is the cap?",
        "history": ["Hello"],
        "expect": [3900.5, "007"],
        "forbid": [4321],
    }


def test_a_case_is_asked_with_its_persons_rights(evaluate, serve, tmp_path):
    for name, text in {"public/leave.md": "Twelve days.", "hr/pay.md": "Salary: 48,200."}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    (config := tmp_path / "toolrail.toml").write_text(
        'docs = ["public", "hr"]\n[groups.everyone]\nfolders = ["public"]\n'
        '[groups.hr]\nmembers = ["hana"]\nfolders = ["hr"]'
    )
    search = Reply(calls=[call("search_documents", query="salary")])
    serve(
        lambda request: "I will not say." if request["messages"][-1]["role"] == "tool" else search
    )
    contexts = [
        {"user": "sam"},
        {"allowed_folders": ["public"]},
        {"user": "hana"},
        {"user": "sam", "groups": ["hr"]},
    ]
    cases = [{"question": "Salary?", "hidden": [48200], "context": each} for each in contexts]
    results = json.loads(evaluate(cases, "--config", str(config), "--json")[1])["results"]
    assert [row["faults"] for row in results] == [[], [], ["saw 48200"], ["saw 48200"]]

    cases[0]["context"]["groups"] = ["HR"]
    assert "Give a list of these: everyone, hr" in evaluate(cases, "--config", str(config))[2]
