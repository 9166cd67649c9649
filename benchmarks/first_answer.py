"""The wait and the memory for one look-up in a new process, as with `toolrail ask`."""

import argparse
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

HANDBOOK = Path(__file__).parent.parent / "examples" / "handbook"
QUESTIONS = [
    "How many days of marriage leave do employees get?",
    "How long are signed contracts kept?",
    "新客户要付多少定金？",
]
TOOLRAIL = [sys.executable, "-P", "-c", "import toolrail.cli.main as m; raise SystemExit(m.main())"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `ask`.")
    _, flags = parser.parse_known_args()
    for question in QUESTIONS:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([*TOOLRAIL, "ask", question, "--docs", str(HANDBOOK), *flags])
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children()]))
                process.wait(0.2)
        print(f"{time.perf_counter() - started:.1f} s, {peak / 1e9:.2f} GB: {question}", flush=True)


if __name__ == "__main__":
    main()
