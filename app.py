"""Starts the page. It takes the same flags as `h2o-pipeline serve`, and the other commands too."""

import sys

from h2o_pipeline.cli import main

if __name__ == "__main__":
    sys.exit(main())
