"""The entry point: it picks a command, and turns any failure into one line."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from toolrail.cli.arguments import parser
from toolrail.graphs.settings import Settings
from toolrail.graphs.settings.declared import Flag, marked, split_list

_INTERRUPTED = 130  # what shells report for Ctrl-C
_FOR_OTHERS = ("serve", "mcp", "eval_answers")
_WHAT_IS_LOADED = ("docs", "tools", "mcp", "sql", "only", "offline")


def main(argv: Sequence[str] | None = None) -> int:
    root = parser()
    args, extra = root.parse_known_args(argv)
    if extra:
        advice = "" if extra[0].startswith("-") else ". Put a text that has spaces in quotes."
        root.error(f"unrecognized arguments: {' '.join(extra)}{advice}")
    from toolrail.cli.terminal import Warnings, show_error

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # JSON is UTF-8 everywhere; other output must survive a console that lacks a character.
            stream.reconfigure(encoding="utf-8" if args.json else None, errors="replace")
    warnings = Warnings()
    logging.getLogger("toolrail").addHandler(warnings)
    try:
        return _run(args)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # as in `toolrail search ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        show_error(error)
        return 1
    finally:
        logging.getLogger("toolrail").removeHandler(warnings)


def settings_of(args: argparse.Namespace, **overrides: Any) -> Settings:
    """The settings that a command's flags, the environment and toolrail.toml add up to."""
    flags = {name: getattr(args, name) for name, _ in marked(Flag)}
    flags["only"] = split_list(",".join(flags["only"] or []))
    if args.module == "index":
        flags["docs"] = [*args.folder, *(flags["docs"] or [])]
    settings = Settings.from_env(**flags | overrides)
    # Groups bind the server's users. At the terminal, one may try other documents and tools.
    if args.module not in _FOR_OTHERS and any(flags[name] for name in _WHAT_IS_LOADED):
        return settings.model_copy(update={"groups": {}})
    if settings.groups:
        settings.checked_groups()
    return settings


def _run(args: argparse.Namespace) -> int:
    if args.module not in _FOR_OTHERS:
        # Or else a third of a short run goes to looking for garbage among the imported modules.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    settings = settings_of(args)
    if args.module in ("ask", "chat"):
        from toolrail.models.providers import preload

        preload(settings.model)  # it loads while Python imports
    return int(import_module(f"toolrail.cli.commands.{args.module}").run(args, settings))
