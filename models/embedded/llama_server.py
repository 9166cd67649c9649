"""The program that `Runtime` starts: llama.cpp's server, quiet, on loopback, behind a key.

It reads its settings as a line of JSON, answers with one, and ends when its input closes. The
system closes that however the parent ends, so no server is left behind.
"""

import json
import os
import signal
import sys
from typing import Any

MOST_THREADS = 8  # output is bound by memory speed, and more threads only wait for each other
# Threads meet hundreds of times for each token. If they sleep at once, waking them slows the
# writing; if they spin for long, they starve each other on a busy machine. So they spin briefly.
OPENMP = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000"}


def _serve(path: str, key: str, port: int, settings: dict[str, Any]) -> Any:
    os.environ.update({**OPENMP, **os.environ})  # OpenMP reads it as it loads
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [key]
    params.ui = False
    params.verbosity = -1
    params.warmup = False
    params.fit_params = False
    # The weights are repacked for this CPU, so a mapped file would be a second copy in memory.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    for name, value in settings.items():
        setattr(params, name, value)
    return xllamacpp.Server(params)


def threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


if __name__ == "__main__":
    for ending in (signal.SIGINT, signal.SIGTERM):  # sent to the group; the parent may go on
        signal.signal(ending, signal.SIG_IGN)
    try:
        server = _serve(**json.loads(input()))
        print(json.dumps({"url": server.listening_address}), flush=True)
        sys.stdin.read()
    except Exception as error:
        print(
            json.dumps({"error": repr(error), "bad_file": type(error) is RuntimeError}), flush=True
        )
    finally:
        os._exit(0)  # the server's destructor would wait for any request that is still open
