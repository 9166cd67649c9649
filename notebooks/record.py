"""Records the embedded model's replies for the lessons, and saves the notebooks with their outputs.

    uv run --group dev python notebooks/record.py [01 04 ...]

Read the lessons afterwards: their text describes the replies.
"""

import json
import os
import sys

import nbformat
from lesson import RECORDINGS
from nbclient import NotebookClient

FOLDER = RECORDINGS.parent

for path in sorted(FOLDER.glob("*.ipynb")):
    number = path.name[:2]
    if sys.argv[1:] and number not in sys.argv[1:]:
        continue
    recordings = json.loads(RECORDINGS.read_text("utf-8"))
    others = {name: replies for name, replies in recordings.items() if name[:2] != number}
    RECORDINGS.write_text(json.dumps(others, ensure_ascii=False, indent=1) + "\n", "utf-8")
    notebook = nbformat.read(path, as_version=4)
    for recording in ("1", ""):  # the second run replays, as a reader's will
        os.environ["LESSON_RECORDING"] = recording
        NotebookClient(notebook, record_timing=False, timeout=None).execute(cwd=FOLDER)
    nbformat.write(notebook, path)
