"""`python -m evaluation.evaluate`. The evaluator itself is in `lantern/evaluator/`."""

import sys
from pathlib import Path

if not __package__:  # run as a script
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from lantern.evaluator.command import evaluate as main

if __name__ == "__main__":
    sys.exit(main())
