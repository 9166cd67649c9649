"""What to tell someone who lacks one of the package's extras."""


def install_hint(extra: str) -> str:
    """`pip install` alone would not reach the environment of a `uv tool` install."""
    package = f'".[{extra}]"'
    return (
        f"in toolrail's clone, repeat your install with the {extra} extra beside any others: "
        f"uv tool install {package}, uv sync --extra {extra} or pip install {package}"
    )
