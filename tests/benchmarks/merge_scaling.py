"""How the time of a text merge grows with its input: python tests/benchmarks/merge_scaling.py

Each shape is merged at a quarter of its size and at its full size. Linear growth is a ratio of 4.
"""

import time
from functools import partial

from skillman._merge.files import merge_text
from skillman._merge.lines import merge_lines

FILE = 1_000_000
LINE = 100_000


def repeated(pattern, size):
    return [pattern.replace("#", str(n)) for n in range(size // len(pattern.replace("#", "1234")))]


def at_both_ends(pattern, size):
    text = "".join(repeated(pattern, size))
    return [f"{a}\n\n{text}\n{z}\n" for a, z in (("A", "Z"), ("Ours", "Z"), ("A", "Theirs"))]


def everywhere(pattern, size):
    """Ours rewords every "red", theirs every "blue"."""
    text = "".join(repeated(pattern, size)) + "\n"
    return text, text.replace("red", "dark red"), text.replace("blue", "pale blue")


def in_the_middle(pattern, size):
    half = "".join(repeated(pattern, size // 2))
    return [f"{half}{m}{half}\n" for m in ("Go on. Stop.", "Go up. Stop.", "Go on. Stop it.")]


def joint_additions(pattern, size):
    added = "".join(repeated(pattern, size))
    return "- a\n", "- a\n" + added.replace("x", "o"), "- a\n" + added.replace("x", "t")


def reversed_sections(pattern, size):
    sections = repeated(pattern, size)
    return "".join(sections), "".join(sections[::-1]), "".join(sections).replace("blue", "pale")


SHAPES = {
    "edits far apart": (at_both_ends, "Paragraph # says a thing or two about it.\n\n", FILE),
    "one shared paragraph": (in_the_middle, "Paragraph # says a thing or two.\n\n", FILE),
    "every paragraph shared": (everywhere, "Take the red #. Leave the blue #.\n\n= #\n\n", FILE),
    "every row shared": (everywhere, "| a | b |\n|-|-|\n| red # | x | blue |\n\n= #\n\n", FILE),
    "every step, no line kept": (everywhere, "#. Take the red one. Leave the blue.\n", FILE),
    "identical lines": (in_the_middle, "The same line again.\n", FILE),
    "identical edits": (everywhere, "- a red one\n- a blue one\n- kept\n", FILE),
    "joint additions": (joint_additions, "- x#a x#b x#c x#d x#e\n", FILE),
    "every section moved": (reversed_sections, "Part #\n---\n\nThe blue text of #.\n\n", FILE),
    "a line of sentences": (everywhere, "Take red #. Then wait #. Leave blue #. Rest #. ", LINE),
    "a line of one sentence, repeated": (in_the_middle, "The same again. ", LINE),
    "a line of clauses": (everywhere, "take red #, wait #, leave blue #, rest #, ", LINE),
    "a line of brackets and ticks": (everywhere, '([`red ``"blue. ', LINE),
    "a line of one word": (everywhere, "red.blue", LINE),
}


def seconds(run, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        result = run()
    return (time.process_time() - start) / repeats, result


def merging(texts):
    return partial(merge_text, "SKILL.md", *(text.encode() for text in texts))


def main():
    merging(in_the_middle("Load the rules. ", 100))()
    print(f"{'shape':34}{'size':>10}{'seconds':>9}{'ratio':>7}  result")
    for name, (build, pattern, size) in SHAPES.items():
        quarter, _ = seconds(merging(build(pattern, size // 4)))
        full, merged = seconds(merging(build(pattern, size)))
        result = "clean" if merged.clean else "conflict"
        print(f"{name:34}{size:>10,}{full:>9.2f}{full / quarter:>7.1f}  {result}", flush=True)
    common = at_both_ends("Paragraph # says a thing or two about it. " * 3 + "\n\n", 10_000)
    whole, _ = seconds(merging(common), 2000)
    by_line, _ = seconds(partial(merge_lines, *common), 2000)
    print(f"10 KB, edits far apart: {whole * 1e3:.2f} ms, of which {by_line * 1e3:.2f} by line")


if __name__ == "__main__":
    main()
