"""`python -m toolrail`. With no __init__.py beside it, `toolrail` stays a namespace."""

import sys

from toolrail.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
