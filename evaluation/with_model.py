"""`python -m evaluation.with_model`. The evaluator itself is in `lantern/evaluator/`."""

import sys

from lantern.evaluator.command import with_model as main

if __name__ == "__main__":
    sys.exit(main())
