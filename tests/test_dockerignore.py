from pathlib import Path, PurePosixPath

import pytest

LINES = (Path(__file__).parents[1] / ".dockerignore").read_text().splitlines()


def is_left_out(path):
    patterns = [line[3:] if line.startswith("**/") else f"/{line}" for line in LINES]
    return any(PurePosixPath("/", path).match(pattern) for pattern in patterns)


@pytest.mark.parametrize("path", [".env", ".env.prod", "app/.env", ".venv", ".langgraph_api"])
def test_keys_and_local_state_stay_out_of_the_image(path):
    assert is_left_out(path)


def test_what_the_image_is_built_from_stays_in():
    assert not any(map(is_left_out, ["pyproject.toml", "README.md", "LICENSE", "graphs", "tools"]))
