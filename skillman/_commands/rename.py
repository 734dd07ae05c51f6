"""`rename`: serving a skill under another name. It goes on following its original."""

import posixpath
import re

from skillman._commands.frame import changing
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library import forks
from skillman._library.change import Change
from skillman._library.config import set_source
from skillman._library.evaluate import Verdict
from skillman._library.pristine import pristine_original
from skillman._library.reasons import read_reasons, write_reasons
from skillman._library.refresh import followed_paths, refresh_paths
from skillman._library.report import Options, Report
from skillman._library.view import Original
from skillman._skill.header import read_header, with_name
from skillman._skill.names import key_of
from skillman._skill.tree import File, Tree, encode
from skillman._upstream.parts import install_part, installed_part
from skillman._upstream.plugins import retarget_plugins
from skillman._upstream.slots import waiting_keys


def rename(place: Place, options: Options, old: str, new: str) -> Report:
    """Serve a skill under another name, with its original, its fork and its marks."""
    key = key_of(new)
    with changing(place, options, f"rename {old} to {key}") as change:
        skill = change.evaluate().find(old)
        _require_renamable(change, skill, key)
        original = skill.original and _rename_original(change, skill.original, key)
        if skill.local:
            _rename_local(change, skill, key, original)
        if original:
            refresh_paths(change, original.source)
        change.heirs[skill.key] = key
        folders = [skill.local, skill.original and skill.original.serving]
        change.heirs |= {folder: key for folder in folders if folder}
        change.did(key, "renamed", f"from {skill.key}")
    return change.report


def _require_renamable(change: Change, skill: Verdict, key: str) -> None:
    """Raise an error unless a skill can take this key now."""
    if layout.is_part(skill.key):
        raise SkillmanError(f"'{skill.key}' is no skill.", "It goes by its source's name for it.")
    if change.evaluate().get(key) or change.draft.kind(layout.local_folder(key)):
        raise SkillmanError(
            f"The library already has a skill named '{key}'.", "Choose another name."
        )
    if original := skill.original:
        others = change.library.lock[original.source].others
        if any(other == key and path != original.pin.path for path, other in others.items()):
            message = f"Its source has another skill named '{key}'."
            raise SkillmanError(message, "Choose another name.")
    if skill.failures or (skill.original and skill.original.folder in change.damaged):
        raise SkillmanError(
            f"'{skill.key}' is out of service.", "Mend what `skillman check` names."
        )
    if skill.key in waiting_keys(change.draft) or skill.drifted:
        hint = f"Finish `skillman merge-upstream {skill.key}` first."
        raise SkillmanError(f"'{skill.key}' has upstream changes waiting.", hint)


def _rename_original(change: Change, original: Original, key: str) -> Original:
    """Move an upstream copy to its new key, in the files, the lock and the config."""
    library, name, old, path = change.library, original.source, original.key, original.pin.path
    pristine, pinned = pristine_original(change, original), library.lock[name]
    own_name = read_header(pristine, posixpath.basename(path) or name).name
    is_own = key_of(own_name) == key
    renamed = original._replace(
        key=key, pin=original.pin._replace(name=own_name if is_own else key)
    )
    change.draft.remove(original.folder)
    change.draft.write(renamed.folder, pristine)
    skills = {other: pin for other, pin in pinned.skills.items() if other != old}
    change.pin(name, pinned._replace(skills=skills | {key: renamed.pin}))
    support_key = layout.support_key(name)
    support = installed_part(change, name, support_key)
    install_part(change, name, support_key, _referring_to(support, old, key))
    retarget_plugins(change, name, old, key)
    if source := library.config.sources.get(name):
        names = {other: alias for other, alias in source.names.items() if other != path}
        source = source._replace(
            names=names if is_own else names | {path: key},
            skills=source.skills and [key if skill == old else skill for skill in source.skills],
            exclude=tuple(other for other in source.exclude if other != key),
        )
        with change.editing_config() as document:
            set_source(document, name, source)
    return renamed


def _rename_local(change: Change, skill: Verdict, key: str, original: Original | None) -> None:
    """Move a skill's own copy and its records to a new key."""
    assert skill.local
    tree, record = skill.tree, skill.provenance
    if record and record.origin:
        base = change.library.read_base(skill.key, record)
        change.draft.store(layout.base_folder(key), base)
        if original:
            tree, record = followed_paths(change, original, base, tree, record)
    tree = with_name(_referring_to(tree, skill.key, key), key)
    change.draft.remove(skill.local)
    if record is None:
        change.draft.write(layout.local_folder(key), tree)
        return
    if record.origin is None:
        record = forks.new_provenance(change, key, tree)
    write_reasons(change, key, read_reasons(change.library, skill.key))
    forks.remove_guarded(change, skill.key)
    forks.set_human(change, key, skill.human)
    forks.write_guarded(change, key, tree, forks.rebaselined(key, record, tree))


def _referring_to(tree: Tree, old: str, new: str) -> Tree:
    """Return files whose paths into the skill `old` lead to `new`."""
    places = "|".join(map(re.escape, (layout.LOCAL, layout.SERVED)))
    reference = re.compile(encode(rf"({places})/{re.escape(old)}(?![\w-])"))
    return {
        path: File(reference.sub(rb"\1/" + encode(new), data), mode)
        for path, (data, mode) in tree.items()
    }
