"""What a fork has declined of upstream's text."""

import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from skillman._operations.skills.reading import rewritten_base
from skillman._rules.merge.values import DELETED_FILE, DESCRIPTION, Move, Override
from skillman._rules.notice import Notice
from skillman._rules.tree import Tree
from skillman._storage import layout
from skillman._storage.serving import Standing
from skillman._storage.view import LibraryView

if TYPE_CHECKING:
    from skillman._rules.merge.following.overrides import Spot

_MOST_NAMED = 5


def declined_count(library: LibraryView, standing: Standing) -> int:
    """The passages and files in which the fork still goes against a change of upstream's."""
    return len(declined_spots(library, standing))


def declined_spots(library: LibraryView, standing: Standing) -> list["Spot"]:
    if not standing.provenance or not standing.provenance.overrides:
        return []
    from skillman._rules.merge.following.overrides import spots

    return spots(standing.provenance.overrides, rewritten_base(library, standing), standing.tree)


def section_of(spot: "Spot", base: Tree, fork: Tree) -> str:
    """By upstream's heading where the fork has no text left."""
    from skillman._rules.merge.following.blocks import section_at

    path, rule = spot.override.path, spot.override.rule
    if rule in (DELETED_FILE, DESCRIPTION):
        return "frontmatter: description" if rule == DESCRIPTION else "the whole file"
    tree, lines = (fork, spot.fork) if spot.fork else (base, spot.base)
    return section_at(tree[path].data, lines.start + 1)


def declined_notice(key: str, declined: Sequence[Override], base: Tree, fork: Tree) -> Notice:
    from skillman._rules.merge.following.overrides import spots

    found = spots(declined, base, fork)
    places = [_place(it.override.path, section_of(it, base, fork)) for it in found]
    places = list(dict.fromkeys(places or (it.path for it in declined)))
    more = f" and {len(places) - _MOST_NAMED} more" * (len(places) > _MOST_NAMED)
    message = f"upstream's changes were declined in {', '.join(places[:_MOST_NAMED])}{more}"
    name = shlex.quote(key)
    hint = f"`skillman diff {name} --declined` shows them; `skillman resolve {name}` offers each."
    return Notice("note", "declined", message, key, hint=hint)


def moved_notices(key: str, moves: Iterable[Move]) -> list[Notice]:
    notices = []
    for path, section in dict.fromkeys(moves):
        below = f", below the heading {section!r}" if section else ""
        message = f"upstream changed the text around an edit, which is now in {path}{below}"
        notices.append(Notice("note", "moved", message, key, f"{layout.local_folder(key)}/{path}"))
    return notices


def _place(path: str, section: str) -> str:
    return f"{path} ({section})" if section else path
