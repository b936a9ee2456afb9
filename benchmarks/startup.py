"""Times the quick commands, one question, and the main job on the demo graph."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import arguments, kgzoo_command, timed

given = arguments(
    __doc__, ("question", {"nargs": "*", "help": "a run, a head and a relation, to time predict"})
)

for words in ["--help"], ["plugins"], ["train", "--help"]:
    seconds = statistics.median(kgzoo_command(*words)[1] for _ in range(9))
    print(f"kgzoo {' '.join(words)}: {seconds:.2f} s")

if given.question:
    run, head, relation = given.question
    words = "predict", run, "--head", head, "--relation", relation, "--device", given.device
    bare = sys.executable, "-c", "import torch"
    turns = [
        (kgzoo_command(*words)[1], timed(lambda: subprocess.check_call(bare))[1]) for _ in range(9)
    ]
    own, floor = map(statistics.median, zip(*turns, strict=True))
    print(f"kgzoo predict: {own:.2f} s, {own / floor:.2f} times as long as importing torch")

with tempfile.TemporaryDirectory() as folder:
    job = "train", "--scorer", "hyper2", "--aggregator", "min"
    _, seconds, _ = kgzoo_command(*job, "--out", Path(folder, "run"), "--device", given.device)
print(f"kgzoo {' '.join(job)}: {seconds:.1f} s")
