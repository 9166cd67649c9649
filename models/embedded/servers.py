"""The two builds of llama.cpp's server that can run a file: the wheel's, and the user's own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import httpx

from toolrail.models.embedded import hub, llama_server
from toolrail.models.errors import ModelError

_FLAGS = {
    "n_ctx": "--ctx-size",
    "n_predict": "--n-predict",
    "n_parallel": "--parallel",
    "n_batch": "--batch-size",
    "n_ubatch": "--ubatch-size",
    "cache_ram_mib": "--cache-ram",
    "slot_save_path": "--slot-save-path",
    "default_template_kwargs": "--chat-template-kwargs",
}
# The flag has been renamed. A build refuses a flag that it does not know, but ignores a variable.
_NO_MMAP = {"LLAMA_ARG_NO_MMAP": "1", "LLAMA_ARG_LOAD_MODE": "none"}
# The system closes its input however this process ends, and it then ends the server.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"
_ILLEGAL_INSTRUCTION = (-signal.SIGILL, 128 + signal.SIGILL, 0xC000001D)  # the last on Windows
_NO_AVX2 = (
    "This CPU lacks an instruction that it was built for: on x86, the bundled build needs AVX2. "
    "In a virtual machine, pass the host's CPU type through. Otherwise put a llama-server that is "
    "built for this CPU on the PATH, or use a hosted model."
)
_NO_MEMORY = "If memory ran out, free some or choose a smaller model."
_NO_OPENMP = (
    "Install OpenMP's library: `apt-get install libgomp1` on Debian or Ubuntu, "
    "`dnf install libgomp` on Fedora or RHEL."
)
_NO_DLL = (
    "It needs the Microsoft Visual C++ Redistributable. Install that from "
    "https://aka.ms/vs/17/release/vc_redist.x64.exe"
)


class _Server:
    path: Path
    process: subprocess.Popen[bytes]
    stopped = False

    def stop(self) -> None:
        self.stopped = True
        self.process.kill()
        self.process.communicate()

    def ending(self) -> str:
        code = self.process.wait()
        cause = _NO_AVX2 if code in _ILLEGAL_INSTRUCTION else _NO_MEMORY
        return f"llama.cpp ended with code {code} while it ran {self.path.name}. {cause}"


class WheelServer(_Server):
    def __init__(self, path: Path, key: str, port: int, settings: dict[str, Any]) -> None:
        self.path = path
        command = [sys.executable, "-P", llama_server.__file__]  # -P: our files shadow no module
        self.process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE)
        assert self.process.stdin
        order = {"path": str(path), "key": key, "port": port, "settings": settings}
        with suppress(BrokenPipeError):  # it has ended, and the missing answer will say so
            self.process.stdin.write(json.dumps(order).encode() + b"\n")
            self.process.stdin.flush()

    def wait(self) -> None:
        assert self.process.stdout
        # A GPU driver may print lines of its own.
        line = next((line for line in self.process.stdout if line.startswith(b'{"')), None)
        if line is None:
            raise ModelError(self.ending())
        answer = json.loads(line)
        if "url" in answer:
            return
        if not answer["bad_file"]:
            cure = "Reinstall xllamacpp."
            if "DLL load failed" in answer["error"]:
                cure = _NO_DLL
            elif "libgomp" in answer["error"]:
                cure = _NO_OPENMP
            raise ModelError(f"llama.cpp cannot start: {answer['error']}. {cure}")
        advice = (
            "It has been deleted, and the next run converts it again."
            if hub.discard(self.path)
            else "Delete it and download it again, or choose another with --model."
        )
        raise ModelError(
            f"llama.cpp cannot load {self.path}: it is damaged, too large or of an unknown kind. "
            + advice
        )


class InstalledServer(_Server):
    """A `llama-server` on the PATH, which may be built for this CPU or for a GPU."""

    def __init__(
        self, program: str, path: Path, key: str, port: int, settings: dict[str, Any]
    ) -> None:
        self.path = path
        command = [program, "--model", str(path), "--host", "127.0.0.1", "--port", str(port)]
        command += ["--threads", str(llama_server.threads()), "--jinja"]
        command += ["--no-webui", "--no-warmup"]
        for name, value in settings.items():
            if isinstance(value, dict):  # whose values are JSON already
                value = json.dumps({field: json.loads(text) for field, text in value.items()})
            command += [_FLAGS[name], str(value)]
        # Its own variables could turn on tools or logs. The key stays out of the process list.
        env = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        env = {**llama_server.OPENMP, **env, **_NO_MMAP, "LLAMA_API_KEY": key}
        # In a group of their own, neither gets the Ctrl-C that this program may survive.
        quiet: dict[str, Any] = {"stdout": DEVNULL, "stderr": DEVNULL, "process_group": 0}
        self.process = subprocess.Popen(command, stdin=DEVNULL, env=env, **quiet)
        watch = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self.process.pid)]
        self._watchdog = subprocess.Popen(watch, stdin=PIPE, **quiet)

    def answers(self, client: httpx.Client) -> bool:
        """Wait until it has loaded the file, or has ended."""
        while True:
            with suppress(httpx.HTTPError):
                if client.get("/health").is_success:
                    return True
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(0.05)
                return False

    def stop(self) -> None:
        self._watchdog.kill()
        self._watchdog.communicate()
        super().stop()
