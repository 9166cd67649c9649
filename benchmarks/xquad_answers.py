"""Does the agent's answer hold the labelled span? XQuAD, written out as a folder of files."""

import random
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from answering import Row, arguments, read_rows, run, share

from toolrail.graphs import prebuilt_agent
from toolrail.models import chat_model
from toolrail.retrievers import KnowledgeBase
from toolrail.tools import builtin_domains, knowledge_domain


def main() -> None:
    parser = arguments(__doc__, "xquad_answers.jsonl")
    parser.add_argument("data", type=Path, help="a folder with corpus.jsonl and dev.jsonl")
    parser.add_argument("-n", type=int, default=40)
    args = parser.parse_args()
    with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "index.db")) as kb:
        (docs := Path(folder, "docs")).mkdir()
        for row in read_rows(args.data / "corpus.jsonl"):
            (docs / f"{row['id']}.txt").write_text(row["text"], encoding="utf-8")
        kb.sync(docs)
        domains = [knowledge_domain(kb), *builtin_domains(offline=True)]
        agent = prebuilt_agent(chat_model(args.model), domains)

        def measure(task: Row) -> Row:
            state = agent.invoke({"messages": [("user", task["query"])]})
            answer = state["messages"][-1].text
            results = " ".join(m.text for m in state["messages"] if m.type == "tool")
            return {
                "tools": [step["tool"] for step in state["steps"]],
                "retrieved": holds(results, task["answers"]),
                "right": holds(answer, task["answers"]),
                "words": len(answer.split()),
            }

        tasks = random.Random(0).sample(read_rows(args.data / "dev.jsonl"), args.n)
        rows = run(tasks, measure, args.out)
    print(f"The span is in a tool result: {share(rows, 'retrieved')}")
    print(f"The span is in the answer: {share(rows, 'right')}")
    print(f"Words in an answer: {sum(row['words'] for row in rows) / len(rows):.0f} on average")


def holds(text: str, spans: list[str]) -> bool:
    """As SQuAD compares: whole words, apart from case, punctuation and articles."""
    return any(f" {_words(span)} " in f" {_words(text)} " for span in spans)


def _words(text: str) -> str:
    text = re.sub(r"\[[^\]]*#\d+\]", " ", text.lower())  # citations hold numbers
    return " ".join(word for word in re.findall(r"\w+", text) if word not in ("a", "an", "the"))


if __name__ == "__main__":
    main()
