"""The `ricci` command, which lies inside the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores this signal, which the programs that `ricci run` starts would inherit.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / "ricci", ["ricci", *sys.argv[1:]])


if __name__ == "__main__":
    main()
