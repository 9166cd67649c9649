"""Invented contracts, and a stand-in for a model that reads them honestly."""

import json
import re

LAW, TERM = "Which law governs it?", "How long is the term?"
_CLAUSES = {LAW: r"The law of (\w+) governs[^.]*\.", TERM: r"The term is ([^.]+)\."}


def contract(law="Ohio", term="two years"):
    clauses = ["The parties shall keep each other's secrets."]
    if term:
        clauses.append(f"The term is {term}.")
    if law:
        clauses.append(f"The law of {law} governs this agreement.")
    return "\n\n".join(clauses)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def asked(request):
    return re.findall(r"^\d+\. (.+)", request.rpartition("Questions:")[2], re.M)


def honestly(request):
    """The reply to a review's request, which is given as text."""
    answers = []
    for number, question in enumerate(asked(request), 1):
        found = re.search(_CLAUSES[question], request)
        quote, answer = (found[0], found[1]) if found else ("", "not stated")
        answers.append({"question": number, "quote": quote, "answer": answer})
    return json.dumps({"answers": answers})


def over_http(body):
    return honestly(body["messages"][-1]["content"])


def of_cells(rows, key):
    return {row["file"]: [cell[key] for cell in row["cells"]] for row in rows}
