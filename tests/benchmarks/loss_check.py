"""How much seeded damage the loss check catches, and how much harmless regrouping it passes.

Run `python -m tests.benchmarks.loss_check [--seed N] [--rounds N] [--show]`.
"""

import argparse
import difflib
from random import Random

from skillman._learning.rules.loss import file_losses
from skillman._skill.text.frontmatter import split
from skillman._skill.tree import File
from tests.learning.rules import rewrites
from tests.rules.releases import distinct_texts


def trials(change, texts, seed, rounds=1):
    """Each `(before, after, losses)`. Half of the damage is hidden in a regrouped text."""
    random = Random(f"{seed} {change.__name__}")
    for _, text in texts * rounds:
        body = source = split(text).body
        if change in rewrites.DAMAGE and random.random() < 0.5:
            source = rewrites.regrouping(rewrites.reordering(body, random)[1], random)[1]
            # Otherwise a false alarm at the regrouping would count as a catch.
            source = body if _losses(body, source) else source
        pair = change(source, random)
        if pair and pair[0] != pair[1]:
            before = body if change in rewrites.DAMAGE else pair[0]
            yield *pair, _losses(before, pair[1])


def _losses(before, after):
    return file_losses([{"a.md": File(before.encode())}], {"a.md": File(after.encode())})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--show", action="store_true", help="print each wrong verdict")
    options = parser.parse_args()
    texts = distinct_texts()
    print(f"{len(texts)} texts")
    for verdict, changes in (("caught", rewrites.DAMAGE), ("passed", rewrites.HARMLESS)):
        for change in changes:
            right = total = 0
            for before, after, losses in trials(change, texts, options.seed, options.rounds):
                total += 1
                if bool(losses) == (verdict == "caught"):
                    right += 1
                elif options.show:
                    diff = difflib.unified_diff(before.split("\n"), after.split("\n"), n=0)
                    print(*losses[:2] or list(diff)[3:], sep="\n")
            print(f"{change.__name__:20}{verdict} {right:5} of {total:5}  {right / total:.1%}")


if __name__ == "__main__":
    main()
