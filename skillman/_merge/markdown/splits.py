"""A paragraph that one side split into several, or into a list, and the other edited."""

from skillman._merge.markdown.units import Unit
from skillman._skill.text.cues import force, uses_dropped_name
from skillman._skill.text.sentences import sentences


def merge_split(base: Unit, edited: Unit, split: list[Unit]) -> list[Unit] | None:
    """Return the `split` units with the sentences that `edited` reworded, or None if unsafe.

    Each reworded sentence replaces its old self, which must be there once, word for word.
    """
    if any(unit.kind not in ("paragraph", "item", "blank") for unit in (base, edited, *split)):
        return None
    before, after = (sentences(unit.text.rstrip()) for unit in (base, edited))
    texts = [unit.text for unit in split]
    if len(before) != len(after):
        return None
    changes = {
        old.strip(): new.strip() for old, new in zip(before, after, strict=True) if old != new
    }
    parts = [sentences(text) for text in texts]
    found = [part.strip() for unit in parts for part in unit if part.strip() in changes]
    if not changes or sorted(found) != sorted(changes):
        return None
    if uses_dropped_name(base.text, edited.text, "".join(texts)):
        return None
    # The sentence may now stand under a lead-in that was written for what it used to demand.
    if any(force(old) != force(new) for old, new in changes.items()):
        return None
    return [
        unit._replace(text="".join(_changed(part, changes) for part in unit_parts))
        for unit, unit_parts in zip(split, parts, strict=True)
    ]


def _changed(sentence: str, changes: dict[str, str]) -> str:
    old = sentence.strip()
    return sentence.replace(old, changes[old]) if old in changes else sentence
