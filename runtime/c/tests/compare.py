"""Compare the arrays that model.c wrote in a folder with what the command gives."""

import json
import os
import subprocess
import sys
from array import array
from pathlib import Path


def command(name, *arguments):
    return subprocess.check_output([os.environ["QUERNEL"], name, os.environ["MODEL"], *arguments])


folder, prompt = Path(sys.argv[1]), os.environ["PROMPT"]
ids = json.loads(command("tokenize", prompt))
assert (folder / "ids").read_bytes() == array("I", ids).tobytes()
assert (folder / "logits").read_bytes() == command("logits", "--ids", json.dumps(ids))
vectors = [json.loads(line) for line in command("embed", prompt, "Hello").splitlines()]
assert (folder / "vectors").read_bytes() == array("f", vectors[0] + vectors[1]).tobytes()
