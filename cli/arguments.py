"""The commands and their flags."""

import argparse
from datetime import date
from importlib.metadata import version
from pathlib import Path


def parser() -> argparse.ArgumentParser:
    """Each command sets `module`, the file in commands/ whose `run` carries it out."""
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--json", action="store_true", help="print the result as JSON")
    common.add_argument("--config", type=_path, metavar="FILE", help="settings (toolrail.toml)")

    meaning = argparse.ArgumentParser(add_help=False, parents=[common])
    meaning.add_argument(
        "--semantic", action="store_true", help="match meaning as well as words (downloads a model)"
    )

    documents = argparse.ArgumentParser(add_help=False, parents=[meaning])
    documents.add_argument(
        "--docs",
        action="append",
        type=_path,
        metavar="DIR",
        help="a folder of your documents; may be repeated",
    )

    toolset = argparse.ArgumentParser(add_help=False, parents=[documents])
    toolset.add_argument(
        "--tools", action="append", metavar="FILE.py", help="a file or module of your own tools"
    )
    toolset.add_argument(
        "--mcp",
        action="append",
        type=_path,
        metavar="FILE.json",
        help="a list of mcpServers; may be repeated",
    )
    toolset.add_argument(
        "--sql",
        action="append",
        type=_name,
        metavar="URL",
        help="a database to ask: postgresql://, mysql:// or sqlite:///FILE; may be repeated",
    )
    toolset.add_argument(
        "--examples", type=_path, metavar="FILE", help="example requests (toolrail-examples.json)"
    )
    toolset.add_argument("--only", metavar="NAME,...", help="allow only these domains or tools")
    toolset.add_argument(
        "--offline",
        action="store_true",
        help="leave out the web tools, and MCP servers on other machines",
    )

    agent = argparse.ArgumentParser(add_help=False, parents=[toolset])
    agent.add_argument("--graph", choices=["prebuilt", "handbuilt", "rag"], help="(prebuilt)")
    agent.add_argument(
        "--driver", choices=["native", "react", "guided"], help="how the model calls tools"
    )
    agent.add_argument("--model", metavar="NAME", help="a provider, a model's name or a GGUF file")
    agent.add_argument(
        "--system-prompt", type=_text, metavar="TEXT|FILE", help="replace the model's instructions"
    )

    talk = argparse.ArgumentParser(add_help=False, parents=[agent])
    talk.add_argument("--thread", type=_name, metavar="ID", help="keep or continue a conversation")
    talk.add_argument("--figures", action="store_true", help="show where each figure comes from")

    root = argparse.ArgumentParser(
        prog="toolrail", description="An agent for many tools and your own documents."
    )
    root.add_argument("--version", action="version", version=f"toolrail {version('toolrail')}")
    commands = root.add_subparsers(metavar="COMMAND", required=True)

    def command(
        group: "argparse._SubParsersAction[argparse.ArgumentParser]",
        module: str,
        flags: argparse.ArgumentParser,
        summary: str,
    ) -> argparse.ArgumentParser:
        name = module.removeprefix("eval_")
        added = group.add_parser(
            name, parents=[flags], help=summary, description=summary, allow_abbrev=False
        )
        added.set_defaults(module=module)
        return added

    command(commands, "ask", talk, "Answer one question.").add_argument("question", type=_text)

    chat = command(commands, "chat", talk, "Hold a conversation that is kept as a thread.")
    stored = chat.add_mutually_exclusive_group()
    stored.add_argument("--list", action="store_true", help="list the stored threads")
    stored.add_argument("--show", type=_name, metavar="ID", help="print a whole thread")
    stored.add_argument("--delete", type=_name, metavar="ID", help="delete a thread")

    serve = command(commands, "serve", agent, "Serve a chat page, and an endpoint for chat apps.")
    serve.add_argument("--port", type=int, metavar="N", help="0 picks one (8321)")
    serve.add_argument(
        "--host", type=_name, help="any but 127.0.0.1 needs TOOLRAIL_SERVE_KEY or [sign_in]"
    )
    serve.add_argument(
        "--allow-origin",
        action="append",
        metavar="URL",
        help="a chat app that may call /v1 from a browser; may be repeated",
    )

    index = command(commands, "index", documents, "Bring the index of your documents up to date.")
    index.add_argument("folder", nargs="*", type=_path, metavar="DIR", help="the same as --docs")

    show = command(commands, "show", documents, "Print the passages that were read from a file.")
    show.add_argument("file", type=_name, metavar="FILE", help="its path, or its name in the index")

    search = command(commands, "search", documents, "Search your documents, with no model.")
    search.add_argument("query", type=_text)
    search.add_argument("-k", type=int, default=5, metavar="N", help="how many results (5)")
    search.add_argument(
        "--folder", action="append", type=_name, metavar="NAME", help="search only this subfolder"
    )

    route = command(commands, "route", toolset, "Show which domains a request opens, and why.")
    route.add_argument("query", type=_text)
    route.add_argument(
        "--history", action="append", default=[], metavar="TEXT", help="an earlier request"
    )

    tools = command(commands, "tools", toolset, "List the tools, or check their descriptions.")
    tools.add_argument("name", nargs="?", help="show the schema of this tool, or domain")
    tools.add_argument("--check", action="store_true", help="exit with 1 if anything needs work")

    teach = command(commands, "teach", toolset, "Have the model write examples for the router.")
    teach.add_argument("--languages", default="en,zh", metavar="NAME,...", help="(en,zh)")
    teach.add_argument("--model", metavar="NAME", help="a provider, a model's name or a GGUF file")

    command(commands, "learn", toolset, "Add the logged questions that the router missed.")

    stats = command(commands, "stats", common, "Summarise the logged runs.")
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

    evaluate = commands.add_parser("eval", help="Score answers, retrieval or routing.")
    kinds = evaluate.add_subparsers(metavar="KIND", required=True)

    answers = command(kinds, "eval_answers", agent, "Grade the answers to your own questions.")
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

    retrieval = command(kinds, "eval_retrieval", meaning, "Score the search.")
    retrieval.add_argument("data", type=_path, metavar="DIR", help="corpus.jsonl and dev.jsonl")
    retrieval.add_argument("--queries", type=_path, metavar="FILE", help="in place of dev.jsonl")

    routing = command(kinds, "eval_routing", toolset, "Score the router.")
    routing.add_argument(
        "data", type=_path, metavar="PATH", help="labelled queries, or a folder with dev.jsonl"
    )
    routing.add_argument(
        "--domains", dest="domains_file", type=_path, metavar="FILE", help="a domains.json"
    )
    return root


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
