"""llama.cpp's server inside this process: quiet, on loopback, behind a random key."""

import os
import secrets
from pathlib import Path
from typing import Any

from toolrail.models import hub
from toolrail.models.errors import ModelError

MOST_THREADS = 8  # output is bound by memory speed, and more threads only wait for each other


class Runtime:
    """One loaded GGUF file. `settings` are fields of llama.cpp's common parameters."""

    def __init__(self, path: Path, **settings: Any) -> None:
        # OpenMP reads this as it loads. Spinning threads starve each other on a busy machine.
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
        import xllamacpp

        self.key = secrets.token_urlsafe(24)
        params = xllamacpp.CommonParams()
        params.model.path = str(path)
        params.hostnames = ["127.0.0.1"]
        params.port = 0
        params.api_keys = [self.key]
        params.ui = False
        params.verbosity = -1
        params.warmup = False
        params.fit_params = False
        # The weights are repacked for this CPU, so a mapped file would be a second copy in memory.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
        for name, value in settings.items():
            setattr(params, name, value)
        try:
            self.server = xllamacpp.Server(params)
        except RuntimeError as error:
            cure = (
                "It has been deleted, and the next run converts it again."
                if hub.discard(path)
                else "Delete it and download it again, or choose another with --model."
            )
            raise ModelError(
                f"llama.cpp cannot load {path}: it is damaged, too large or of an unknown kind. "
                + cure
            ) from error
        self.url: str = self.server.listening_address


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)
