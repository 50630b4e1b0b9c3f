"""`python -m lantern` is the `lantern` command."""

from lantern.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
