"""The commands and their own flags. The flags of settings follow from where they are declared."""

import argparse
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from toolrail.graphs.settings.declared import Declared, Flag, marked

Commands = Any  # argparse gives the type of its sub-parsers no public name

# The topics of the settings that a command lists in its help.
_DOCUMENTS = ("search", "documents")
_TOOLS = (*_DOCUMENTS, "tools")
_AGENT = (*_TOOLS, "model", "agent")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="toolrail", description="An agent for many tools and your own documents."
    )
    root.add_argument("--version", action="version", version=f"toolrail {version('toolrail')}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)
    _add_asking(commands)
    _add_review(commands)
    _add_documents(commands)
    _add_tools(commands)
    _add_stats(commands)
    _add_evaluation(commands)
    return root


def _command(
    group: Commands, module: str, topics: tuple[str, ...], summary: str
) -> argparse.ArgumentParser:
    """Add the command that `run` in commands/MODULE.py carries out.

    It takes the flag of every setting, as it takes all of toolrail.toml, and lists those it uses.
    """
    command: argparse.ArgumentParser = group.add_parser(
        module.removeprefix("eval_"), help=summary, description=summary, allow_abbrev=False
    )
    command.set_defaults(module=module)
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    for name, flag in marked(Flag):
        options = _options_of(name, flag)
        if flag.topic not in ("all", *topics):
            options["help"] = argparse.SUPPRESS
        command.add_argument(f"--{name.replace('_', '-')}", **options)
    return command


def _options_of(name: str, flag: Flag) -> dict[str, Any]:
    """How argparse takes a setting, going by its type."""
    kind: Any = Declared.model_fields[name].annotation
    if kind is bool:
        return {"action": "store_true", "default": None, "help": flag.help}
    if get_origin(kind) is Literal:
        return {"choices": [choice for choice in get_args(kind) if choice], "help": flag.help}
    reader = {int: int, str: _text}.get(kind, _name)
    options = {"type": reader, "metavar": flag.metavar, "help": flag.help}
    if get_origin(kind) is list:
        return options | {"action": "append", "help": f"{flag.help}; may be repeated"}
    return options


def _add_asking(commands: Commands) -> None:
    ask = _command(commands, "ask", (*_AGENT, "terminal"), "Answer one question.")
    ask.add_argument("question", type=_text)
    ask.add_argument("--out", type=_path, metavar="FILE", help="save its table as .xlsx or .csv")

    chat = _command(commands, "chat", (*_AGENT, "terminal"), "Hold a conversation, and keep it.")
    stored = chat.add_mutually_exclusive_group()
    stored.add_argument("--list", action="store_true", help="list the stored threads")
    stored.add_argument("--show", type=_name, metavar="ID", help="print a whole thread")
    stored.add_argument("--delete", type=_name, metavar="ID", help="delete a thread")

    for talk in (ask, chat):
        talk.add_argument("--thread", type=_name, metavar="ID", help="keep or continue a thread")
        help_ = "a file for this conversation alone; may be repeated"
        talk.add_argument("--attach", action="append", type=_path, metavar="FILE", help=help_)

    _command(commands, "serve", (*_AGENT, "server"), "Serve a chat page, and an API for chat apps.")

    mcp = _command(commands, "mcp", _TOOLS, "Lend your documents and databases to another agent.")
    mcp.add_argument("--user", type=_name, metavar="NAME", help="whose rights hold, with [groups]")


def _add_review(commands: Commands) -> None:
    summary = "Ask the same questions of every document, and get a table with quotes."
    review = _command(commands, "review", ("documents", "model"), summary)
    review.add_argument(
        "--ask", action="append", type=_text, metavar="QUESTION", help="a column; may be repeated"
    )
    review.add_argument("--questions", type=_path, metavar="FILE", help="a question on each line")
    review.add_argument("--folder", type=_name, metavar="NAME", help="only this subfolder, or file")
    review.add_argument("--out", type=_path, metavar="FILE", help="write FILE.xlsx or FILE.csv")
    review.add_argument("--at-once", type=int, metavar="N", help="requests at a time (8)")
    review.add_argument("--yes", action="store_true", help="do not ask before a large review")


def _add_documents(commands: Commands) -> None:
    index = _command(commands, "index", _DOCUMENTS, "Bring the index of your documents up to date.")
    index.add_argument("folder", nargs="*", type=_path, metavar="DIR", help="the same as --docs")

    show = _command(commands, "show", _DOCUMENTS, "Print the passages that were read from a file.")
    show.add_argument("file", type=_name, metavar="FILE", help="its path, or its name in the index")

    search = _command(commands, "search", _DOCUMENTS, "Search your documents, with no model.")
    search.add_argument("query", type=_text)
    search.add_argument("-k", type=int, default=5, metavar="N", help="how many results (5)")
    search.add_argument(
        "--folder", action="append", type=_name, metavar="NAME", help="search only this subfolder"
    )


def _add_tools(commands: Commands) -> None:
    route = _command(commands, "route", _TOOLS, "Show which domains a request opens, and why.")
    route.add_argument("query", type=_text)
    route.add_argument(
        "--history", action="append", default=[], metavar="TEXT", help="an earlier request"
    )

    tools = _command(commands, "tools", _TOOLS, "List the tools, or check their descriptions.")
    tools.add_argument("name", nargs="?", help="show the schema of this tool, or domain")
    tools.add_argument("--check", action="store_true", help="exit with 1 if anything needs work")

    teach = _command(
        commands, "teach", (*_TOOLS, "model"), "Have the model write examples for the router."
    )
    teach.add_argument("--languages", default="en,zh", metavar="NAME,...", help="(en,zh)")

    _command(commands, "learn", _TOOLS, "Add the logged questions that the router missed.")


def _add_stats(commands: Commands) -> None:
    stats = _command(commands, "stats", (), "Summarise the logged runs.")
    view = stats.add_mutually_exclusive_group()
    view.add_argument("--runs", action="store_true", help="list the latest runs")
    view.add_argument("--run", metavar="ID", help="show a past run's trace")
    view.add_argument("--decisions", action="store_true", help="list the latest approvals")
    view.add_argument("--clear", action="store_true", help="erase the log")
    only = stats.add_argument_group("list only some runs")
    only.add_argument("--rating", choices=["up", "down"], help="with this thumb")
    only.add_argument("--user", type=_name, metavar="NAME", help="that this person asked")
    only.add_argument("--since", type=_day, metavar="DAY", help="from this day on")
    only.add_argument("--until", type=_day, metavar="DAY", help="up to and including this day")
    only.add_argument("--text", type=_text, help="with this in the question, answer or comment")
    only.add_argument("--warned", action="store_true", help="with a warning")
    only.add_argument("--count", type=int, default=20, metavar="N", help="how many (20)")


def _add_evaluation(commands: Commands) -> None:
    evaluate = commands.add_parser("eval", help="Score answers, retrieval or routing.")
    kinds = evaluate.add_subparsers(metavar="KIND", required=True)

    answers = _command(kinds, "eval_answers", _AGENT, "Grade the answers to your own questions.")
    answers.add_argument("file", type=_path, metavar="FILE", help="cases, as JSON Lines")
    answers.add_argument(
        "--floor", type=float, default=0, metavar="SHARE", help="exit with 1 below this accuracy"
    )
    answers.add_argument(
        "--results", type=_path, metavar="FILE", help="keep each answer here, and ask only the rest"
    )
    answers.add_argument("--add-run", metavar="ID", help="add a logged run to FILE as a case")
    for flag, role in (("--expect", "a right answer holds"), ("--forbid", "it must not hold")):
        help_ = f"with --add-run: what {role}; may be repeated"
        answers.add_argument(flag, action="append", type=_text, metavar="VALUE", help=help_)

    retrieval = _command(kinds, "eval_retrieval", ("search",), "Score the search.")
    retrieval.add_argument("data", type=_path, metavar="DIR", help="corpus.jsonl and dev.jsonl")
    retrieval.add_argument("--queries", type=_path, metavar="FILE", help="in place of dev.jsonl")

    routing = _command(kinds, "eval_routing", _TOOLS, "Score the router.")
    routing.add_argument(
        "data", type=_path, metavar="PATH", help="labelled queries, or a folder with dev.jsonl"
    )
    routing.add_argument(
        "--domains", dest="domains_file", type=_path, metavar="FILE", help="a domains.json"
    )


def _text(text: str) -> str:
    """In an ASCII locale, Python passes the bytes of UTF-8 text on undecoded."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _name(text: str) -> str:
    if not text.strip():  # most likely an unset shell variable
        raise argparse.ArgumentTypeError("must not be empty")
    return text


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise argparse.ArgumentTypeError("write a day as 2026-03-05") from None


def _path(text: str) -> Path:
    return Path(_name(text)).expanduser()
