"""`toolrail chat`: a conversation that is kept, and the stored threads."""

import argparse
import secrets
import shlex
import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from rich.console import Console

from toolrail.cli.approval import decide
from toolrail.cli.terminal import err, one_line, out, plain, print_json, show_error
from toolrail.cli.trace import show_call, show_result
from toolrail.graphs.outcomes import status_of
from toolrail.graphs.settings import Settings
from toolrail.graphs.threads.store import ThreadStore
from toolrail.graphs.turn.history import questions, split_turns

if TYPE_CHECKING:
    from toolrail.cli.agent import Agent

_TURNS_RECALLED = 3


def run(args: argparse.Namespace, settings: Settings) -> int:
    with settings.threads() as store:
        if args.list:
            _list(store, args.json)
        elif args.show and args.json:
            print_json([message.model_dump() for message in _stored(store, args.show)])
        elif args.show:
            _replay(_stored(store, args.show), out)
        elif args.delete:
            _stored(store, args.delete)
            store.delete_thread(args.delete)
            settings.forget(args.delete)
            err.print(f"Deleted the thread {one_line(args.delete)}.")
        else:
            from toolrail.cli.attaching import agent_with_files

            thread = args.thread or secrets.token_hex(4)
            with agent_with_files(settings, store, thread, args.attach or []) as agent:
                return _chat(args, settings, agent, thread)
    return 0


def _chat(args: argparse.Namespace, settings: Settings, agent: "Agent", thread: str) -> int:
    from toolrail.cli.conversation import Conversation

    conversation = Conversation(agent.graph, thread, decide, args.json, settings.figures)

    def ask(question: str) -> None:
        if settings.docs and agent.documents:
            agent.documents.refresh()
        conversation.ask(question)

    again = f"toolrail chat --thread {one_line(shlex.quote(thread))}"
    err.print(f"Leave with /exit or Ctrl-D. Come back with: {again}", style="dim")
    earlier = conversation.messages()
    _replay([message for turn in split_turns(earlier)[-_TURNS_RECALLED:] for message in turn], err)
    read = _line_reader(questions(earlier))
    failed = False
    try:
        failed = not _attempt(conversation.resume)
        while (question := read().strip()) not in ("/exit", "/quit"):
            if question:
                failed = not _attempt(partial(ask, question))
    except EOFError:  # an approval that is still open is asked again next time
        pass
    return int(failed)


def _attempt(turn: Callable[[], object]) -> bool:
    """A failed or cancelled turn does not end the chat."""
    try:
        turn()
    except EOFError:
        raise
    except KeyboardInterrupt:
        err.print("\nStopped.", style="dim")
    except Exception as error:
        show_error(error)
        return False
    return True


def _line_reader(history: list[str]) -> Callable[[], str]:
    if not sys.stdin.isatty():
        return input
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output

    session = PromptSession[str](history=InMemoryHistory(history), output=create_output(sys.stderr))

    def read() -> str:
        try:
            return session.prompt("> ", in_thread=True)  # it runs an event loop of its own
        except KeyboardInterrupt:
            return ""

    return read


def _stored(store: ThreadStore, thread: str) -> list[AnyMessage]:
    if not store.get({"configurable": {"thread_id": thread}}):
        raise ValueError(f"There is no thread {thread!r}. `toolrail chat --list` shows them.")
    return store.transcript(thread)


def _list(store: ThreadStore, as_json: bool) -> None:
    threads = store.threads()
    if as_json:
        print_json(threads)
        return
    if not threads:
        err.print("There are no threads yet. `toolrail chat` starts one.")
    for thread in threads:
        updated = f"{datetime.fromisoformat(thread['updated']).astimezone():%Y-%m-%d %H:%M}"
        out.print(f"{one_line(thread['id'])}  {updated}  {one_line(thread['question'], 60)}")


def _replay(messages: Sequence[AnyMessage], console: Console) -> None:
    for message in messages:
        if isinstance(message, ToolMessage):
            show_result(console, status_of(message), message.text)
        elif message.text:
            console.print(("> " if message.type == "human" else "") + plain(message.text))
        for call in message.tool_calls if isinstance(message, AIMessage) else []:
            show_call(console, call["name"], call["args"])
