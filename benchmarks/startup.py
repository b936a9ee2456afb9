"""Times the quick commands, and the main job on the demo graph."""

import statistics
import tempfile
from pathlib import Path

from measure import arguments, kgzoo_command

given = arguments(__doc__)

for words in ["--help"], ["plugins"], ["train", "--help"]:
    seconds = statistics.median(kgzoo_command(*words)[1] for _ in range(9))
    print(f"kgzoo {' '.join(words)}: {seconds:.2f} s")

with tempfile.TemporaryDirectory() as folder:
    job = "train", "--scorer", "hyper2", "--aggregator", "min"
    _, seconds, _ = kgzoo_command(*job, "--out", Path(folder, "run"), "--device", given.device)
print(f"kgzoo {' '.join(job)}: {seconds:.1f} s")
