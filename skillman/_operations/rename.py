"""`rename`: serving a skill under another name. It goes on following its original."""

import posixpath
import re

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.skills import guarding
from skillman._operations.skills.pristine import pristine_original
from skillman._operations.skills.rewritten import followed_paths, refresh_paths
from skillman._operations.skills.waiting import waiting_keys
from skillman._operations.sources.plugins import retarget_plugins
from skillman._rules.skill.header import read_header, skill_file
from skillman._rules.skill.names import key_of
from skillman._rules.text.frontmatter import split, with_fields
from skillman._rules.tree import File, Tree, decode, encode, fingerprints, saved_like, with_lf
from skillman._storage import layout
from skillman._storage.config import set_member, set_source
from skillman._storage.layout import Place
from skillman._storage.serving import Standing
from skillman._storage.view import Original


def rename(place: Place, options: Options, old: str, new: str) -> Report:
    key = key_of(new)
    with changing(place, options, f"rename {old} to {key}") as change:
        skill = change.survey().find(old)
        _require_renamable(change, skill, key)
        is_last = skill.local or not change.library.originals[skill.key][1:]
        original = skill.original and _rename_original(change, skill.original, key)
        if skill.local:
            _rename_local(change, skill, key, original)
        if original:
            refresh_paths(change, original.source)
        for setting in ("disabled", "held") if is_last else ():
            if skill.key in getattr(change.library.config, setting):
                with change.editing_config() as document:
                    set_member(document, setting, skill.key, False)
                    set_member(document, setting, key, True)
        folders = [skill.local, skill.original and skill.original.serving]
        change.heirs |= {folder: key for folder in folders if folder}
        change.did(key, "renamed", f"from {skill.key}")
    return change.report


def _require_renamable(change: Change, skill: Standing, key: str) -> None:
    if change.survey().get(key) or change.draft.kind(layout.local_folder(key)):
        raise SkillmanError(
            f"The library already has a skill named '{key}'.", "Choose another name."
        )
    pinned = skill.original and change.library.lock[skill.original.source]
    if (
        pinned
        and skill.original
        and any(
            other == key and path != skill.original.pin.path
            for path, other in pinned.others.items()
        )
    ):
        raise SkillmanError(f"Its source has another skill named '{key}'.", "Choose another name.")
    if skill.failures or (skill.original and skill.original.folder in change.damaged):
        raise SkillmanError(
            f"'{skill.key}' is out of service.", "Mend what `skillman check` names."
        )
    if skill.key in waiting_keys(change.draft) or skill.drifted:
        hint = f"Finish `skillman merge-upstream {skill.key}` first."
        raise SkillmanError(f"'{skill.key}' has upstream changes waiting.", hint)


def _rename_original(change: Change, original: Original, key: str) -> Original:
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
    support = change.draft.read_folder(layout.support_folder(name)) or {}
    if (following := _referring_to(support, old, key)) != support:
        change.draft.write(layout.support_folder(name), following)
        pinned = pinned._replace(support=fingerprints(following))
    change.pin(name, pinned._replace(skills=skills | {key: renamed.pin}))
    retarget_plugins(change, name, old, key)
    if source := library.config.sources.get(name):
        names = {other: it for other, it in source.names.items() if other != path}
        source = source._replace(
            names=names if is_own else names | {path: key},
            skills=source.skills and [key if it == old else it for it in source.skills],
            exclude=tuple(it for it in source.exclude if it != key),
        )
        with change.editing_config() as document:
            set_source(document, name, source)
    return renamed


def _rename_local(change: Change, skill: Standing, key: str, original: Original | None) -> None:
    assert skill.local
    tree, record = skill.tree, skill.provenance
    if record and record.origin:
        base = change.library.read_base(skill.key, record)
        change.draft.objects.put(base)
        if original:
            tree, record = followed_paths(change, original, base, tree, record)
    tree = _named(_referring_to(tree, skill.key, key), key)
    change.draft.remove(skill.local)
    if record is None:
        change.draft.write(layout.local_folder(key), tree)
        return
    if record.origin is None:
        record = guarding.new_provenance(change, key, tree, None, {})
    guarding.remove_guarded(change, skill.key)
    guarding.set_human(change, key, skill.human)
    guarding.write_guarded(
        change, key, tree, guarding.rebaselined(change.library, key, record, tree)
    )


def _named(tree: Tree, key: str) -> Tree:
    main = skill_file(tree) or ""
    document = split(decode(with_lf(tree[main].data)).removeprefix("\ufeff"))
    if not document.opening or read_header(tree, key).name == key:
        return tree
    text = "".join(document._replace(frontmatter=with_fields(document.frontmatter, {"name": key})))
    return {**tree, main: tree[main]._replace(data=saved_like(tree[main].data, text))}


def _referring_to(tree: Tree, old: str, new: str) -> Tree:
    places = "|".join(map(re.escape, (layout.LOCAL, layout.SERVED)))
    reference = re.compile(encode(rf"({places})/{re.escape(old)}(?![\w-])"))
    return {
        path: File(reference.sub(rb"\1/" + encode(new), data), mode)
        for path, (data, mode) in tree.items()
    }
