"""`toolrail ask`: one question, one answer."""

import argparse
import sys
from contextlib import nullcontext

from toolrail.cli.approval import decide, refuse
from toolrail.documents.export import check_path
from toolrail.graphs.settings import Settings

_FAILURES = ("model_timeout", "empty_reply")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not args.question.strip():
        raise ValueError('The question is empty. Try: toolrail ask "What is 2^10?"')
    if args.out:
        check_path(args.out)
    from langgraph.checkpoint.memory import InMemorySaver

    from toolrail.cli.attaching import agent_with_files
    from toolrail.cli.conversation import Conversation

    # Even a question that is not kept needs checkpoints, to pause for an approval.
    thread = args.thread or "ask"
    with (
        settings.threads() if args.thread else nullcontext(InMemorySaver()) as checkpointer,
        agent_with_files(settings, checkpointer, thread, args.attach or []) as agent,
    ):
        approver = decide if sys.stdin and sys.stdin.isatty() else refuse
        conversation = Conversation(agent.graph, thread, approver, args.json, settings.figures)
        try:
            result = conversation.ask(args.question)
        except EOFError:
            raise ValueError("The approval got no answer, so the call did not run.") from None
        has_failed = result["stop_reason"] in _FAILURES
        if args.out and not has_failed:
            from toolrail.cli.saving import save_table

            save_table(agent, thread, args.out)
    return int(has_failed)
