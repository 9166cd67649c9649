"""`toolrail ask --out FILE`: saving the table that a question has led to."""

from pathlib import Path
from typing import Any

from toolrail.cli.agent import Agent
from toolrail.cli.terminal import err, one_line
from toolrail.documents.export import Sheet, save
from toolrail.graphs.reviewing.sheet import review_sheet
from toolrail.graphs.tables import queries_in, query_sheet, reviews_in
from toolrail.graphs.turn.history import questions, split_turns
from toolrail.server.answer_tables import answer_sheets
from toolrail.server.turns import TurnState, turn_view


def save_table(agent: Agent, thread: str, path: Path) -> None:
    """Save the last turn's review, or else its last query's whole result, or its written table."""
    state = agent.graph.get_state({"configurable": {"thread_id": thread}}).values
    sheet, what = _table_of(state, agent)
    save(sheet, path)
    err.print(one_line(f"Saved {what} to {path}.", 1000), style="dim")


def _table_of(state: dict[str, Any], agent: Agent) -> tuple[Sheet, str]:
    turn = split_turns(state["messages"])[-1]
    for name in reversed(reviews_in(turn)):
        review = agent.documents.reviews.get(name) if agent.documents else None
        if review:
            return review_sheet(review.rows), "the review"
    queries = queries_in(turn)
    if queries:
        sheet = query_sheet(queries[-1], agent.domains, questions(turn)[-1])
        return sheet, f"the whole result of `{one_line(queries[-1].sql)}`"
    written = answer_sheets(turn_view(TurnState(state)))
    if written:
        return written[0], "the answer's first table"
    raise ValueError("The answer has no table, so nothing was saved. Ask for one.")
