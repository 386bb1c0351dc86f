"""Stands in for the tunnel client: records its arguments, and prints what the real one would. It connects nowhere."""

import json
import os
import sys
import time
from pathlib import Path

Path(os.environ["STAND_IN_RECORD"]).write_text(json.dumps({"pid": os.getpid(), "arguments": sys.argv[1:]}))
print(os.environ["STAND_IN_SAYS"], flush=True)
time.sleep(600)
