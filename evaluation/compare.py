"""`python -m evaluation.compare`. The evaluator itself is in `lantern/evaluator/`."""

import sys

from lantern.evaluator.command import compare as main

if __name__ == "__main__":
    sys.exit(main())
