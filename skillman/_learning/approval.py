"""Carrying a proposal out: through the transaction and the gate, merged if it has gone stale."""

import posixpath
from collections import defaultdict
from pathlib import Path

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._learning.proposals import FileEdit, Proposal, Queue
from skillman._library import authoring
from skillman._library.carry import exclude_from_git
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._library.report import Options, Outcome, Report
from skillman._merge.files import merge_text
from skillman._model.settings import is_memory, load_settings, workspace_path
from skillman._skill.header import skill_file
from skillman._skill.notes import appended, redone
from skillman._skill.tree import LINK, File, decode, encode, is_text, with_lf
from skillman._upstream.waiting import delete_local


class StaleError(SkillmanError):
    """A file has changed since the proposal was made, and the two changes do not merge."""

    def __init__(self, path: str, how: str = "has changed in a way that does not merge") -> None:
        super().__init__(
            f"The proposal is stale: {path} {how}. Nothing was written.",
            "Make the change by hand, and drop it with `skillman proposals reject`.",
        )


def approve(place: Place, options: Options, id: str) -> Report:
    """A decided proposal can be approved too: after a change of mind, or an undo."""
    queue = Queue(Path(place.state))
    proposal = queue.get(id)
    try:
        with changing(place, options, f"approve {proposal.id}") as change:
            for subject in draft_proposal(change, proposal):
                change.did(subject, "approved", proposal.reason)
    except (StaleError, authoring.GateError) as error:
        change.refuse(error.message, error.hint)
        return change.report
    if not options.dry_run:
        queue.decide(proposal, "approved")
    return change.report


def reject(place: Place, options: Options, id: str) -> Report:
    queue = Queue(Path(place.state))
    proposal = queue.get(id)
    if proposal.status == "approved":
        raise SkillmanError(
            f"{proposal.id} was approved already.", "`skillman undo` takes it back."
        )
    if not options.dry_run:
        queue.decide(proposal, "rejected")
    outcome = Outcome(proposal.id, "rejected", proposal.reason)
    return Report(f"reject {proposal.id}", options.dry_run, [outcome])


def draft_proposal(change: Change, proposal: Proposal) -> list[str]:
    """Add a proposal's files to a change. Returns the skills and other files that it touches."""
    skills: dict[str, dict[str, FileEdit]] = defaultdict(dict)
    touched = []
    for file in proposal.changes:
        if file.path.startswith(f"{layout.LOCAL}/"):
            folder, _, inner = file.path.removeprefix(f"{layout.LOCAL}/").partition("/")
            skills[folder][inner] = file
        else:
            _draft_file(change, file)
            touched.append(file.path)
    return touched + [_draft_skill(change, folder, files) for folder, files in skills.items()]


def _draft_file(change: Change, file: FileEdit) -> None:
    path = workspace_path(Path(change.place.root), file.path)
    data = _brought_up_to_date(file, change.draft.read_file(path))
    if data is None:
        change.draft.remove(path)
    else:
        write_workspace_file(change, path, data)


def write_workspace_file(change: Change, path: str, data: bytes) -> None:
    """Write an instruction file, the memory or a log.

    The last two may hold personal data, so they stay out of git unless it tracks them already.
    """
    change.draft.write_file(path, data)
    root = Path(change.place.root)
    is_tracked = change.draft.privacy.is_tracked(
        change.place.absolute(posixpath.dirname(path)), posixpath.basename(path)
    )
    if is_memory(root, load_settings(root).policy, path) and not is_tracked:
        change.committed_as[path] = None
        if not change.draft.privacy.rules.ignores(change.place.prefix + path):
            exclude_from_git(change, [change.place.prefix + path])


def _draft_skill(change: Change, folder: str, files: dict[str, FileEdit]) -> str:
    verdict, place = _standing(change, folder), layout.local_folder(folder)
    main = skill_file(files)
    creates = main is not None and files[main].before is None
    if verdict and verdict.kind == "upstream":
        if creates:
            raise StaleError(place, "would now hide an upstream skill")
        verdict = authoring.editable(change, verdict.key)
    tree = dict(verdict.tree) if verdict else {}
    for path, file in files.items():
        present = tree.pop(path, None)
        if creates and present and with_lf(present.data) != encode(file.after or ""):
            raise StaleError(file.path, "has been created since")
        if (data := _brought_up_to_date(file, present and present.data)) is not None:
            tree[path] = File(data, present.mode if present else file.mode)
    if tree and not skill_file(tree):
        raise StaleError(place, "has files that the proposal does not know")
    if verdict is None:
        return authoring.write_learned(change, tree) if tree else folder
    if tree:
        authoring.revise(change, verdict, tree)
    elif verdict.kind == "fork":
        raise StaleError(place, "is a fork now, and only `unfork` deletes one")
    else:
        delete_local(change, verdict)
    return verdict.key


def _standing(change: Change, folder: str) -> Verdict | None:
    """A hand-written skill's folder need not bear its name."""
    verdicts, place = change.evaluate(), layout.local_folder(folder)
    named = verdicts.get(folder)
    if named and named.local == place:
        return named
    local = map(verdicts.find, verdicts.local_keys())
    return next((verdict for verdict in local if verdict.local == place), named)


def _brought_up_to_date(file: FileEdit, present: bytes | None) -> bytes | None:
    before, after = (None if text is None else encode(text) for text in (file.before, file.after))
    if present in (before, after):
        return after
    if present is None:
        raise StaleError(file.path, "is gone")
    if after is None and before is not None and with_lf(before) == with_lf(present):
        return None
    if after is None or file.mode == LINK or not (is_text(present) and is_text(after)):
        raise StaleError(file.path)
    is_markdown = file.path.lower().endswith(".md")
    if is_markdown and (text := redone(file.before or "", file.after or "", decode(present))):
        return encode(text)
    merged = merge_text(file.path, before or b"", present, after)
    if merged.clean:
        return merged.data
    if is_markdown and after.startswith(before or b""):
        # An addition at the end has a place, whatever became of the text above it.
        addition = decode(with_lf(after[len(before or b"") :]))
        return encode(appended(decode(present), addition.lstrip("\n")))
    raise StaleError(file.path)
