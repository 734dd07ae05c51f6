"""Which twins are found: a skill's releases are twins, and two skills of one release are not.

Run `python -m tests.benchmarks.similarity`. Given folders of skills, it lists the twins in each.
"""

import sys
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from skillman._learning.rules.similarity import Compared, find_twins, sketch_of
from skillman._skill.header import UnloadableError, read_header
from skillman._skill.text.frontmatter import split
from skillman._skill.tree import File
from tests.rules.releases import releases


def as_skill(name, tree):
    header = read_header(tree, name)
    return Compared(header.name, header.description, split(tree["SKILL.md"].data.decode()).body)


def twins_among(skills):
    return find_twins({key: sketch_of(skill) for key, skill in skills.items()})


def list_twins(pack):
    skills = {}
    for file in pack.rglob("SKILL.md"):
        folder = file.parent.relative_to(pack)
        if not file.is_symlink() and {"test", "tests"}.isdisjoint(folder.parts):
            with suppress(UnloadableError):
                skills[str(folder)] = as_skill(folder.name, {file.name: File(file.read_bytes())})
    print(f"{pack.name}: {len(skills)} skills", *(it[:2] for it in twins_among(skills)), sep="\n  ")


def main():
    packs = [
        {name: as_skill(name, tree) for name, tree in release.items()}
        for release in releases().values()
    ]
    pairs = sum(len(list(combinations(pack, 2))) for pack in packs)
    print(f"false twins: {sum(len(twins_among(pack)) for pack in packs)} of {pairs} pairs")
    versions = {name: list(dict.fromkeys(pack[name] for pack in packs)) for name in packs[-1]}
    edits = [(name, *pair) for name in versions for pair in combinations(versions[name], 2)]
    for title, disguise in (
        ("under another name", lambda old: old._replace(name="unrelated")),
        ("by the body alone", lambda old: Compared("unrelated", "", old.body)),
    ):
        found = sum(
            any(
                {pair.first, pair.second} == {name, "twin"}
                for pair in twins_among({**packs[-1], name: new, "twin": disguise(old)})
            )
            for name, old, new in edits
        )
        print(f"another release of a skill, {title}: {found} of {len(edits)} found")


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        list_twins(Path(folder))
    if not sys.argv[1:]:
        main()
