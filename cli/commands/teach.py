"""toolrail teach: have the chat model write the example requests that the tools lack."""

import argparse

from toolrail.cli.progress import progress_bars
from toolrail.cli.terminal import one_line, out, print_json
from toolrail.graphs.router.teaching import language_name, lessons, teach
from toolrail.graphs.settings import Settings
from toolrail.graphs.settings.declared import split_list
from toolrail.models import chat_model
from toolrail.tools.examples import ExampleFile


def run(args: argparse.Namespace, settings: Settings) -> int:
    languages = [language_name(name) for name in split_list(args.languages)]
    if not languages:
        raise ValueError("--languages is empty. Name some, as in --languages en,zh.")
    path = settings.examples_file
    file = ExampleFile.read(path) if path.exists() else ExampleFile()
    with progress_bars() as progress:
        due = lessons(settings.untaught_domains(progress), file, languages)
    failed = []
    if due:
        file.write(path)  # a path that cannot be written costs no model call
        model = chat_model(settings.model)
        with progress_bars() as progress:
            failed = teach(model, due, file, path, progress)
    taught = list(dict.fromkeys(lesson.name for lesson in due if lesson not in failed))
    missing = list(dict.fromkeys(lesson.name for lesson in failed))
    if args.json:
        print_json({"file": str(path), "taught": taught, "failed": missing})
    elif not due:
        out.print(f"Every tool and domain has examples in {', '.join(languages)}.")
    else:
        out.print(f"Tools and domains taught: {len(taught)}. Read and edit the examples in {path}.")
        if missing:
            advice = "Run it again, try another --model, or write some in the file."
            out.print(f"The model wrote no list for {one_line(', '.join(missing), 200)}. {advice}")
    return 1 if failed else 0
