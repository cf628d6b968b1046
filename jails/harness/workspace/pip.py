"""Stands in for pip, which would retry for a minute and then blame the package index."""

import sys

if __name__ == "__main__":
    sys.exit(
        "pip cannot install anything here: a workspace has no network. Create the workspace with "
        "an environment that has the library, or ask the operator to add one. A wheel of pure "
        "Python can be uploaded and put on sys.path."
    )
