"""Model files: downloaded once from Hugging Face or a mirror, converted once, and kept."""

import errno
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub import constants

from toolrail.models.errors import ModelError

FORMAT = 1  # in each converted file's name, so that a changed converter starts afresh
REPLY_SECONDS = 10
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR)


class Unavailable(ModelError):
    """The hub cannot be reached, or does not give out this model."""


def notice(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def cached(repo: str, name: str) -> Path | None:
    found = hub.try_to_load_from_cache(repo, name)
    return Path(found) if isinstance(found, str) else None


def download(repo: str, names: Sequence[str]) -> Path:
    """Return the folder that holds these files. The network is used only if one is missing."""
    found = [cached(repo, name) for name in names]
    folders = {path and path.parent for path in found}
    if len(folders) == 1 and (folder := folders.pop()):
        return folder
    if os.environ.get("HF_ENDPOINT") and "HF_HUB_DISABLE_XET" not in os.environ:
        constants.HF_HUB_DISABLE_XET = True  # it would go to Hugging Face's own hosts
    with _hub_warnings_off():
        size = sum(_size(repo, name) for name, path in zip(names, found, strict=True) if not path)
        if size > 1e6:
            notice(f"Downloading {repo} ({_readable(size)}), once, to {constants.HF_HUB_CACHE}")
        try:
            paths = [hub.hf_hub_download(repo, name, etag_timeout=REPLY_SECONDS) for name in names]
        except Exception as error:  # the hub passes on the errors of three transports
            if getattr(error, "errno", None) in _DISK_ERRORS:
                raise _unwritable(constants.HF_HUB_CACHE, error) from error
            raise ModelError(
                f"The download of {repo} stopped ({_cause(error)}). "
                "Run the command again, or set HF_ENDPOINT to a mirror."
            ) from error
    return Path(paths[0]).parent


def converted_path(repo: str) -> Path:
    name = f"{repo.replace('/', '--')}.v{FORMAT}.gguf"
    return Path(constants.HF_ASSETS_CACHE, "toolrail", name)


def converted(repo: str, fetch: Callable[[], Path], architecture: str) -> Path:
    """Return the repository as a GGUF file, which appears whole or not at all."""
    target = converted_path(repo)
    if target.exists():
        return target
    from toolrail.models.embedded.convert import CONVERTERS

    partial = target.with_suffix(".partial")
    try:
        source = fetch()
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():  # another process may have made it while this one waited
                notice(f"Converting {repo} for llama.cpp, once. That can take a minute or two.")
                try:
                    CONVERTERS[architecture](source, partial)
                    partial.replace(target)
                finally:
                    partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(target.parent, error) from error
    except (ValueError, KeyError) as error:
        folder = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
        raise ModelError(
            f"The files of {repo} are damaged ({_cause(error)}). "
            f"Delete {folder} to download them again."
        ) from error
    return target


def discard(path: Path) -> bool:
    """Delete a file if it was converted here, since the next run can make it again."""
    ours = path.parent == converted_path("").parent
    if ours:
        path.unlink(missing_ok=True)
    return ours


def _size(repo: str, name: str) -> int:
    """Ask once: the hub's own download retries a dead network for a long time."""
    try:
        url = hub.hf_hub_url(repo, name)
        return hub.get_hf_file_metadata(url, timeout=REPLY_SECONDS).size or 0
    except Exception as error:
        raise Unavailable(
            f"Cannot download {name} of {repo} ({_cause(error)}). "
            "Check the name and the network, or set HF_ENDPOINT to a mirror."
        ) from error


def _unwritable(folder: Path | str, error: Exception) -> ModelError:
    return ModelError(
        f"Cannot write to {folder} ({_cause(error)}). Make room, or point HF_HOME at another disk."
    )


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code}"
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0].rstrip(".")[:120]


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


@contextmanager
def _hub_warnings_off() -> Iterator[None]:
    """The hub logs each retry at length, which would bury the one line that matters."""
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
