"""The web app, under the name that a Hugging Face Space looks for."""

import os
import sys
from importlib import import_module

from lantern.cli import main

if __name__ == "__main__":
    if os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true"):
        # ZeroGPU refuses to start an app with no GPU function. This one is never called.
        import_module("spaces").GPU(lambda: None)
    sys.exit(main(["web", *sys.argv[1:]]))
