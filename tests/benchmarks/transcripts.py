"""Peak memory and time to read 200 MB transcripts of three shapes, each in its own process."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZE = 200_000_000
OUTPUT = "".join(
    f"{n}: def handler_{n}(request): return render(request, {n})\n" for n in range(300)
)


def line(kind, content):
    return json.dumps({"type": kind, "message": {"role": kind, "content": content}}) + "\n"


def write(path, shape):
    request = line("user", "Now tidy the next module.")
    call = line("assistant", [{"type": "tool_use", "name": "Read", "input": {"path": "app.py"}}])
    step = call + line("user", [{"type": "tool_result", "content": OUTPUT}])
    piece = {"many turns": request + step * 10, "one turn": step, "one line": "x" * 100_000}[shape]
    with path.open("w") as file:
        file.write(request)
        for _ in range(SIZE // len(piece) + 1):
            file.write(piece)
        file.write("\n")


def read_all(path):
    from skillman._learning.transcripts.reading import Offsets, read_new

    started = time.perf_counter()
    batch = read_new([path], Offsets(), 60_000)
    first, runs, turns = time.perf_counter() - started, 1, batch.turns
    while batch.full:
        batch = read_new([path], batch.offsets, 60_000)
        runs, turns = runs + 1, turns + batch.turns
    assert batch.offsets.files[str(path.resolve())].offset == path.stat().st_size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000  # Linux counts in KiB.
    print(f"{turns} turns in {runs} batches, peak {peak:.0f} MB, ", end="")
    print(f"{first:.1f} s for the first and {time.perf_counter() - started:.1f} s for all")


if __name__ == "__main__":
    if sys.argv[1:]:
        read_all(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            for shape in ("many turns", "one turn", "one line"):
                write(Path(folder, "t.jsonl"), shape)
                print(f"{shape}: ", end="", flush=True)
                subprocess.run([sys.executable, __file__, Path(folder, "t.jsonl")], check=True)
