"""The two records beside each fork and learned skill.

The provenance describes the base, so it changes only at a merge. The baseline describes the state
that was last vouched for. It is one line of JSON, so where two branches have each changed it, git's
union merge keeps both lines, and the gate guards what they agree on.
"""

from collections import Counter
from functools import lru_cache, reduce
from typing import Annotated, Any, NamedTuple

from skillman._files import layout, records
from skillman._files.records import ObjectId
from skillman._library.lock import Key
from skillman._skill.gate import Guard, Losses, Measure, Waiver
from skillman._skill.names import UnsafeNameError, key_of
from skillman._skill.rewrite import Rewrite

NO_LOSSES = Losses(files=[], headings=[])

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_SIZE_TOLERANCE = 0.1


def _require_name(name: str) -> None:
    try:
        key_of(name)
    except UnsafeNameError as error:
        raise ValueError(error.message) from None


def _require_position(rewrite: Rewrite) -> None:
    if min(rewrite.line, rewrite.column, rewrite.length) < 0:
        raise ValueError("a rewrite has a negative position")


class Origin(NamedTuple):
    """A source by its name in the config, the skill's folder in it, and the commit last merged."""

    source: Key
    path: str
    commit: ObjectId | None


class Base(NamedTuple):
    """The pristine version that a fork stands on, with a fingerprint for each of its `files`."""

    commit: ObjectId
    tree: ObjectId
    files: dict[str, str]
    executable: list[str]


class Copy(NamedTuple):
    """The base with its paths rewritten: what the fork would be with no edits."""

    files: dict[str, str]
    outline: Measure


class Baseline(NamedTuple):
    """A state that was vouched for, and the tree id of the `base` that it stood on.

    `accepted` and `waived` are what a person has let go of the base.
    """

    base: ObjectId
    description: str
    outline: Measure
    accepted: Losses = NO_LOSSES
    waived: dict[str, Waiver] = {}  # noqa: RUF012  Never mutated.


class Provenance(NamedTuple):
    """Where a skill came from. A learned skill has no `origin`.

    `name` and `description` are those of the unedited copy.
    """

    name: Annotated[str, _require_name]
    description: str
    origin: Origin | None
    base: Base
    copy: Copy
    rewrites: dict[str, list[Annotated[Rewrite, _require_position]]]
    baselines: list[Baseline] = []  # noqa: RUF012

    @property
    def baseline(self) -> Baseline:
        """What all the baselines agree on. With none, it is the unedited copy."""
        if not self.baselines:
            return Baseline(self.base.tree, self.description, self.copy.outline)
        agreed = reduce(_agreed, self.baselines)
        if agreed.base != self.base.tree:
            # Another branch has merged upstream since, which may have taken any file away.
            unmeasured = agreed.outline._replace(sizes={}, headings=[])
            agreed = agreed._replace(base=self.base.tree, outline=unmeasured)
        return agreed

    @property
    def guard(self) -> Guard:
        baseline = self.baseline
        return Guard(baseline.outline, base=self.copy.outline, accepted=baseline.accepted)

    def with_baseline(self, **changes: Any) -> "Provenance":
        """Return the record with some fields of its baseline replaced."""
        return self._replace(baselines=[self.baseline._replace(**changes)])


@lru_cache(2)
def parse_provenance(data: bytes, key: str, baselines: bytes | None = None) -> Provenance:
    """Read a provenance record, and the text of its baseline file."""
    hint = f"`skillman accept {key}` rebuilds it."
    path = layout.provenance_file(key)
    provenance = records.load(Provenance, data, path, hint, migrate=_from_format_2)
    lines = [
        records.load(Baseline, line, layout.baseline_file(key), hint)
        for line in (baselines or b"").splitlines()
        if line.strip() and not line.startswith(_CONFLICT_MARKERS)
    ]
    return provenance._replace(baselines=provenance.baselines + lines)


def is_alike(one: Baseline, other: Baseline) -> bool:
    """Return whether two baselines differ at most a little in the sizes of their files."""
    sizes, other_sizes = one.outline.sizes, other.outline.sizes
    if one._replace(outline=one.outline._replace(sizes=other_sizes)) != other:
        return False
    return sizes.keys() == other_sizes.keys() and all(
        abs(size - other_sizes[path]) <= size * _SIZE_TOLERANCE for path, size in sizes.items()
    )


def _agreed(one: Baseline, other: Baseline) -> Baseline:
    """Return a baseline that demands only what both demand, and lets go what either lets go."""
    first, second = one.outline, other.outline
    shared_files = first.sizes.keys() & second.sizes.keys()
    outline = Measure(
        sizes={path: min(first.sizes[path], second.sizes[path]) for path in shared_files},
        headings=list((Counter(first.headings) & Counter(second.headings)).elements()),
        described=first.described and second.described,
        marked=sorted({*first.marked, *second.marked}),
    )
    lost_headings = Counter(one.accepted.headings) | Counter(other.accepted.headings)
    accepted = Losses(
        files=sorted({*one.accepted.files, *other.accepted.files}),
        headings=list(lost_headings.elements()),
    )
    return one._replace(outline=outline, accepted=accepted, waived=one.waived | other.waived)


def _from_format_2(record: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 had the baseline under `copy`, and the unedited outline under `base`."""
    baseline = {
        "base": record["base"]["tree"],
        "description": record["description"],
        "outline": record["copy"],
        "accepted": record["accepted"],
        "waived": record.get("waived", {}),
    }
    return record | {"copy": {"files": {}, "outline": record["base"]}, "baselines": [baseline]}
