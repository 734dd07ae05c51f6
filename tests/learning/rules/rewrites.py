"""Seeded damage and harmless regrouping, made on raw lines with none of the loss check's code.

Each function takes a body and a random generator. It returns `(before, after)`, or None where the
text offers it nothing to work on.
"""

import re
import textwrap

ITEM = re.compile(r"(\s*(?:[-*+]|\d+[.)]) +)(\S.*)")
FLIPS = [
    (r"\b[Dd]o not ", ""),
    (r"\b[Dd]on't ", ""),
    (r"\b(?:not|NOT) ", ""),
    (r"\b(?:[Nn]ever|NEVER)\b", "always"),
    (r"\b(?:[Aa]lways|ALWAYS)\b", "never"),
    (r"\b(must|should|is|are|MUST) (?!not|NOT)", r"\1 not "),
    (r"\bwithout\b", "with"),
    (r"\b[Nn]o (?=\w)", ""),
    (r"n't\b", ""),
]
PLACEHOLDERS = ["(rest unchanged)", "...", "[see the original]", "<!-- etc. -->", "And so on."]


def prose_lines(lines):
    """The numbers of the lines outside fences."""
    numbers, fence = [], None
    for number, line in enumerate(lines):
        mark = re.match(r"\s*(`{3,}|~{3,})(.*)", line)
        if fence is None and mark:
            fence = mark[1]
        elif fence is None:
            numbers.append(number)
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            fence = None
    return numbers


def _unique(lines, numbers):
    """Lines whose words stand nowhere else, since dropping a repeat is no damage."""
    bare = [re.sub(r"^[\W\d]+|\W+", " ", line).strip().lower() for line in lines]
    return [n for n in numbers if bare[n] and bare.count(bare[n]) == 1]


def dropped_step(text, random):
    lines = text.split("\n")
    if steps := _unique(lines, [n for n in prose_lines(lines) if ITEM.match(lines[n])]):
        del lines[random.choice(steps)]
        return text, "\n".join(lines)
    return None


def changed_number(text, random):
    numbering = {m.start(1) for m in re.finditer(r"(?m)^[\s>]*(?:#+ \w* ?)?(\d+)[.):] ", text)}
    if numbers := [m for m in re.finditer(r"\d+", text) if m.start() not in numbering]:
        old = random.choice(numbers)
        new = int(old[0]) + random.choice([1, 2, 5, 10])
        return text, f"{text[: old.start()]}{new}{text[old.end() :]}"
    return None


def flipped_negation(text, random):
    if places := [(m, new) for old, new in FLIPS for m in re.finditer(old, text)]:
        old, new = random.choice(places)
        return text, text[: old.start()] + old.expand(new) + text[old.end() :]
    return None


def elision(text, random):
    lines = text.split("\n")
    starts = _unique(lines, [n for n in prose_lines(lines) if not lines[n].startswith("#")])
    start = random.choice(starts)
    lines[start : start + random.randint(1, 8)] = [random.choice(PLACEHOLDERS)]
    return text, "\n".join(lines)


def _sections(text):
    lines = text.split("\n")
    starts = [n for n in prose_lines(lines) if lines[n].startswith("## ")]
    bounds = zip([0, *starts], [*starts, len(lines)], strict=True)
    top, *sections = ["\n".join(lines[start:end]) + "\n" for start, end in bounds]
    return top, sections


def _simple_bullets(lines):
    """Bullets of one line at the margin."""
    padded = [*lines, ""]
    return [
        n
        for n in prose_lines(lines)
        if lines[n].startswith("- ") and (not padded[n + 1] or padded[n + 1].startswith("- "))
    ]


def reordering(text, random):
    lines = text.split("\n")
    bullets = _simple_bullets(lines)
    for n in bullets:
        if n + 1 in bullets and random.random() < 0.5:
            lines[n], lines[n + 1] = lines[n + 1], lines[n]
    top, sections = _sections("\n".join(lines))
    random.shuffle(sections)
    return text, "\n".join([top, *sections])


def regrouping(text, random):
    top, sections = _sections(text)
    groups = {"Background": [], "Daily practice": [], "Reference material": []}
    for section in sections:
        lines = section.split("\n")
        for n in prose_lines(lines):
            lines[n] = re.sub(r"^(#{2,5} )", r"#\1", lines[n])
        groups[random.choice(list(groups))].append("\n".join(lines))
    parts = [f"## {title}\n\n" + "\n".join(group) for title, group in groups.items() if group]
    return text, "\n".join([top, *parts])


def list_style(text, random):
    lines, bullet, gap = text.split("\n"), random.choice("*+"), random.choice(["", "\n"])
    for n in prose_lines(lines):
        lines[n] = re.sub(r"^(\s*)- ", rf"{gap}\1{bullet} ", lines[n])
        lines[n] = re.sub(r"^(\s*)\d\. ", r"\g<1>1) ", lines[n])
    return text, "\n".join(lines)


def rewrapping(text, random):
    lines, width = text.split("\n"), random.choice([50, 72, 80, 100])
    for n in prose_lines(lines):
        item = ITEM.match(lines[n])
        if item or re.match(r"[\w*]", lines[n]):
            indent = " " * len(item[1]) if item else ""
            wrapped = textwrap.wrap(
                lines[n],
                width,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
            # A formatter never lets a wrapped line start a list, a quote or a heading.
            if not any(re.match(r"\s*(?:[-+*>#]+|\d+[.)])(?: |$)", part) for part in wrapped[1:]):
                lines[n] = "\n".join(wrapped)
    return text, "\n".join(lines)


DAMAGE = [dropped_step, changed_number, flipped_negation, elision]
HARMLESS = [reordering, regrouping, list_style, rewrapping]
