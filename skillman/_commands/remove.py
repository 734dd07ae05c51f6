"""`remove`: taking a source or one skill out of the library."""

from skillman._commands.frame import changing
from skillman._errors import SkillmanError, unknown
from skillman._files import layout
from skillman._files.layout import Place
from skillman._library.change import Change
from skillman._library.config import set_source
from skillman._library.evaluate import Verdict
from skillman._library.lock import PinnedSource
from skillman._library.report import Options, Report
from skillman._library.view import Original
from skillman._sources.addresses import source_named
from skillman._upstream.parts import drop_unneeded_support
from skillman._upstream.plugins import remove_plugin, retarget_plugins
from skillman._upstream.waiting import delete_local


def remove(place: Place, options: Options, name: str) -> Report:
    """Remove a source or one skill. A fork outlives its original; a second remove takes it."""
    with changing(place, options, "remove") as change:
        library, verdicts = change.library, change.evaluate()
        skill = verdicts.get(name)
        if skill is None:
            name = source_named(name, library.config.sources, place) or name
        change.report.summary = f"remove {name}"
        sources = {*library.config.sources, *library.lock}
        if name in sources and (skill is None or _is_whole_source(change, skill.key, name)):
            _remove_source(change, name)
        elif skill := skill or verdicts.get(layout.plugin_key(name)):
            _remove_skill(change, skill, is_one_copy="/" in name)
        else:
            known = [*map(layout.bare_name, verdicts.unit_keys()), *sources]
            raise unknown("skill or source", name, known)
        drop_unneeded_support(change)
    return change.report


def _is_whole_source(change: Change, key: str, source: str) -> bool:
    """Return whether a skill is all that a source has, and no other source has one of its name."""
    originals = change.library.originals.get(key, [])
    has_only_this = [original.source for original in originals] == [source]
    return has_only_this and len(change.library.lock[source].skills) == 1


def _remove_skill(change: Change, skill: Verdict, *, is_one_copy: bool) -> None:
    """Remove a skill's or a part's originals, or else its local copy."""
    originals = change.library.originals.get(skill.key, [])
    if is_one_copy:
        originals = [skill.original] if skill.original else []
    if skill.kind in ("handwritten", "learned") or not originals:
        delete_local(change, skill)
        change.did(skill.key, "removed")
    elif skill.key.endswith(layout.SUPPORT_SUFFIX):
        hint = f"`skillman unfork {skill.key}` drops your edits to them."
        raise SkillmanError("Support files stay for as long as a skill needs them.", hint)
    elif skill.key.endswith(layout.PLUGIN_SUFFIX):
        _remove_plugin(change, originals[0].source, layout.bare_name(skill.key))
    else:
        for original in originals:
            _remove_original(change, original)


def _remove_source(change: Change, name: str) -> None:
    """Remove a source. The lock keeps its support files until no fork needs them."""
    if pinned := change.library.lock.get(name):
        for key in pinned.skills:
            _remove_copy(change, name, key)
        for plugin in pinned.plugins:
            remove_plugin(change, name, plugin)
        support = change.library.lock[name].parts
        change.pin(name, PinnedSource(commit=None, skills={}, parts=support) if support else None)
    with change.editing_config() as document:
        set_source(document, name, None)


def _remove_plugin(change: Change, name: str, plugin: str) -> None:
    """Stop serving a plugin of the source `name`. Its skills stay."""
    remove_plugin(change, name, plugin)
    if source := change.library.config.sources.get(name):
        plugins = tuple(other for other in source.plugins if other != plugin)
        with change.editing_config() as document:
            set_source(document, name, source._replace(plugins=plugins))
    change.did(plugin, "removed", "the plugin; its skills stay")


def _remove_original(change: Change, original: Original) -> None:
    """Remove one upstream skill, and have the config leave it out from now on."""
    name, key = original.source, original.key
    _remove_copy(change, name, key)
    pinned = change.library.lock[name]
    skills = {other: pin for other, pin in pinned.skills.items() if other != key}
    change.pin(
        name, pinned._replace(skills=skills, others=pinned.others | {original.pin.path: key})
    )
    retarget_plugins(change, name, key, None)
    if source := change.library.config.sources.get(name):
        if source.skills is None or source.plugins:
            source = source._replace(exclude=(*source.exclude, key))
        if source.skills is not None:
            source = source._replace(skills=[other for other in source.skills if other != key])
        with change.editing_config() as document:
            set_source(document, name, source)


def _remove_copy(change: Change, source: str, key: str) -> None:
    change.draft.remove(layout.upstream_folder(source, key))
    change.draft.remove(layout.rewritten_folder(source, key))
    is_forked = change.draft.kind(layout.provenance_file(key))
    detail = f"its fork keeps serving; `skillman remove {key}` takes that too" if is_forked else ""
    change.did(key, "removed", detail)
