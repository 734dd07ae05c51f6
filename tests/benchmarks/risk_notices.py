"""How many risk notices the real pack's releases raise, and how fast 30 MB is searched.

Run `python -m tests.benchmarks.risk_notices`.
"""

import time
from collections import Counter

from skillman._skill.risks import risk_notices
from skillman._skill.tree import File
from tests.rules.releases import releases

SIZE = 30_000
HOSTILE = [b"|", b"| sh\n", b"curl ", b"(curl ", b"!`", b"x" * 20 + b" ", "a\u200b".encode()]


def seconds(data, times):
    start = time.process_time()
    for _ in range(times):
        risk_notices({}, {"SKILL.md": File(data)})
    return time.process_time() - start


def main():
    previous = {}
    for tag, release in releases().items():
        codes = Counter(
            notice.code
            for name, tree in release.items()
            for notice in risk_notices(previous.get(name, {}), tree)
        )
        print(tag, dict(codes))
        previous = release
    text = b"".join(tree["SKILL.md"].data for tree in previous.values())
    pieces = [text[start : start + SIZE] for start in range(0, 4 * SIZE, SIZE)]
    print(f"1,000 skills of 30 KB: {sum(seconds(piece, 250) for piece in pieces):.2f} s")
    for unit in HOSTILE:
        small, large = (seconds(unit * (size // len(unit)), 1) for size in (250_000, 1_000_000))
        print(f"{unit!r:28} 0.25 MB: {small:.2f} s   1 MB: {large:.2f} s")


if __name__ == "__main__":
    main()
