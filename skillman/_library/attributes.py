"""The library's .gitattributes: what git and a forge are told about its files."""

from skillman._files import layout
from skillman._library.draft import Draft

_FOR_GIT = b"""\
# Skills are fingerprinted and merged by their bytes, so git must not convert them.
* -text -filter -ident -working-tree-encoding

# Where `merge.skillman.driver` is set, git merges skills as skillman does.
local/*/** merge=skillman

# Where two branches have each added a line to one of these records, both lines count.
local/*.baseline.jsonl merge=union
local/*.reasons.jsonl merge=union
"""
_FOR_FORGES = b"""
# A forge folds these away in a review. They follow from the other files, which it shows.
.base/** linguist-generated
.rewritten-*/** linguist-generated
.stand-in/** linguist-generated
local/*.provenance.json linguist-generated
local/*.baseline.jsonl linguist-generated
"""

ATTRIBUTES = _FOR_GIT + _FOR_FORGES
"""The file of a new library."""


def mark_generated(draft: Draft) -> None:
    """Tell forges which files are generated, unless the library's file has a say in that."""
    present = draft.read_file(layout.ATTRIBUTES)
    if present and b"linguist-generated" not in present:
        draft.write_file(layout.ATTRIBUTES, present.rstrip() + b"\n" + _FOR_FORGES)
