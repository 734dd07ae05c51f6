"""The last state of each fork that passed the gate and is in no commit.

An agent may improve a skill and then wreck it, with no commit in between. `sync` therefore keeps
each such state under a git ref, and `restore` brings it back.
"""

from contextlib import suppress
from typing import NamedTuple

from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._git.objects import Node
from skillman._git.repository import Repository, explaining_git_errors
from skillman._library.change import Change
from skillman._library.evaluate import Verdict
from skillman._skill.tree import Tree


class LastGood(NamedTuple):
    """A skill's files, and its folder in the commit that they were an edit of, if there was one."""

    tree: Tree
    committed: Node | None


def keep_last_good(change: Change) -> None:
    """Keep every uncommitted state that passes, and drop those that have been committed since."""
    repository = change.repository
    if repository is None or change.report.dry_run:
        return
    verdicts = change.evaluate()
    # This is a safety net, so a failure here must not keep the gate from acting.
    with suppress(OSError, SkillmanError), explaining_git_errors():
        kept = repository.refs_under(_ref(change, ""))
        for skill in map(verdicts.evaluate, verdicts.local_keys()):
            if skill.failures or not skill.base_tree or not skill.local:
                continue
            ref = _ref(change, skill.key)
            if not change.draft.committed_id(skill.local):
                repository.set_ref(ref, _commit_of_state(change, repository, skill))
            elif ref in kept:
                repository.set_ref(ref, None)


def last_good(change: Change, key: str, base_tree: str) -> LastGood | None:
    """Return the state that was kept of a skill, if it stood on this base."""
    repository, objects = change.repository, change.draft.objects
    ref = _ref(change, key)
    tree = repository.refs_under(ref).get(ref) if repository else None
    state = objects.at(tree, base_tree)
    if state is None:
        return None
    return LastGood(objects.read_tree(state), committed=objects.at(tree, "committed"))


def _commit_of_state(change: Change, repository: Repository, skill: Verdict) -> str | None:
    """Store a skill's files under the id of its base. Nothing is stored of one that git ignores."""
    assert skill.local and skill.base_tree
    if change.draft.is_of_ignored_skill(skill.local):
        return None
    objects = repository.objects
    committed = repository.node_at(repository.head(), layout.local_folder(skill.key))
    tree = objects.graft(None, {skill.base_tree: objects.put(skill.tree), "committed": committed})
    assert tree
    return objects.put_fixed_commit(tree, "skillman: the last state that passed the gate")


def _ref(change: Change, key: str) -> str:
    """Return the ref that keeps a skill's last good state."""
    return f"refs/skillman/last-good/{change.place.state_id}/{key}"
