"""The `graphfit` command."""

import signal
import sys

from graphfit._native import engine


def main() -> int:
    # Python's handlers would act only once the engine returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = ["graphfit", *sys.argv[1:]]
    return engine.run_command([word.encode(errors="surrogateescape") for word in words])


if __name__ == "__main__":
    sys.exit(main())
