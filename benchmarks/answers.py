"""Does the agent answer rightly? Model-labelled tasks over examples/handbook, on both graphs."""

from pathlib import Path
from tempfile import TemporaryDirectory

from answering import Row, arguments, is_right, read_rows, run, share

from toolrail.graphs import handbuilt_agent, prebuilt_agent
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import builtin_domains, knowledge_domain

HERE = Path(__file__).parent
GRAPHS = {"prebuilt": prebuilt_agent, "handbuilt": handbuilt_agent}


def main() -> None:
    parser = arguments(__doc__, "answers.jsonl")
    parser.add_argument("--tasks", type=Path, default=HERE / "answer_tasks.jsonl")
    args = parser.parse_args()
    with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "index.db")) as kb:
        kb.sync(HERE.parent / "examples" / "handbook")
        domains = [knowledge_domain(kb), *builtin_domains(offline=True)]
        model = chat_model(args.model)
        agents = {name: build(model, domains) for name, build in GRAPHS.items()}

        def measure(task: Row) -> Row:
            row: Row = {"kind": task["kind"]}
            turns = []
            for name, agent in agents.items():
                state = agent.invoke({"messages": [("user", task["question"])]})
                answer = state["messages"][-1].text
                calls = [[step["tool"], step["args"]] for step in state["steps"]]
                row[name] = is_right(answer, task["expect"], task.get("reject", ()))
                turns.append({"domains": state["domains"], "calls": calls, "answer": answer})
            same = turns[0] == turns[1]
            return {**row, "same": same, "turns": turns[:1] if same else turns}

        report(run(read_rows(args.tasks), measure, args.out))


def report(rows: list[Row]) -> None:
    english = [row for row in rows if row["id"].startswith("en")]
    groups = {"English": english}
    for row in english:
        groups.setdefault(f"English, {row['kind']}", []).append(row)
    groups |= {"Chinese": [row for row in rows if row not in english], "All": rows}
    print("| Tasks | prebuilt | handbuilt | Same calls and answer |\n|---|---|---|---|")
    for name, group in groups.items():
        print(f"| {name} | {' | '.join(share(group, key) for key in (*GRAPHS, 'same'))} |")


if __name__ == "__main__":
    main()
