"""The same as `hopjax train-selfplay`."""

import sys

from hopjax.cli import main

if __name__ == "__main__":
    main(["train-selfplay", *sys.argv[1:]])
