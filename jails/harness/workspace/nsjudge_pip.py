"""Starts pip. Without an index, pip alone would blame the package's name."""

import os
import sys

NO_NETWORK = (
    "This workspace has no network, so pip finds only what is installed and the files that it is "
    "given. Upload a wheel, create the workspace with an environment that has the library, or ask "
    "the operator for one, or for workspace_egress."
)


def main():
    is_offline = not os.environ.get("HTTPS_PROXY")
    if is_offline:
        os.environ.setdefault("PIP_RETRIES", "0")
        if not any(word.startswith(("-i", "--index-url")) for word in sys.argv):
            os.environ.setdefault("PIP_NO_INDEX", "1")
    try:
        from pip._internal.cli.main import main as run_pip
    except ImportError:
        sys.exit("This Python came without pip. On Debian, the operator can install python3-venv.")
    status = run_pip()
    if status and is_offline and {"install", "download"} & set(sys.argv):
        print(NO_NETWORK, file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    main()
