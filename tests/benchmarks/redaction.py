"""How many lines of real skills, which should hold no secret, redaction changes. It prints each."""

import json
import lzma
import time
from pathlib import Path

from skillman._model.redaction import redact

CASES = Path(__file__).parents[3] / "shared/merge-cases/cases.jsonl.xz"

if __name__ == "__main__":
    with lzma.open(CASES, "rt") as file:
        cases = list(map(json.loads, file))
    lines = {line for case in cases for line in case["theirs"].split("\n") if line.strip()}
    started = time.perf_counter()
    changed = [(line, clean) for line in sorted(lines) if (clean := redact(line)) != line]
    seconds = time.perf_counter() - started
    for line, clean in changed:
        at = clean.index("[REDACTED]")
        print(repr(line[max(0, at - 40) : at + 50]))
    megabytes = sum(map(len, lines)) / 1e6
    print(f"{len(changed)} of {len(lines):,} distinct lines; {megabytes:.1f} MB in {seconds:.1f} s")
