"""`remove`: taking a source or one skill out of the library."""

from skillman._errors import unknown
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.change.report import Report
from skillman._operations.sources.plugins import pin_plugin, retarget_plugins
from skillman._operations.sources.support import remove_pinned, still_in_use
from skillman._operations.unfork import delete_local
from skillman._storage import layout
from skillman._storage.config import set_source
from skillman._storage.layout import Place
from skillman._storage.sources.addresses import source_named
from skillman._storage.view import Original


def remove(place: Place, options: Options, name: str) -> Report:
    """Remove a source or one skill. A fork outlives its original; a second remove takes it."""
    with changing(place, options, "remove") as change:
        library, survey = change.library, change.survey()
        recorded = {source: pinned.support for source, pinned in library.lock.items()}
        standing = survey.get(name)
        if standing is None:
            name = source_named(name, library.config.sources, place) or name
        change.report.summary = f"remove {name}"
        originals = library.originals.get(standing.key, []) if standing else []
        source_names = {*library.config.sources, *library.lock}
        is_whole_source = [(o.source, len(library.lock[o.source].skills)) for o in originals]
        plugins = {plugin: source for source, it in library.lock.items() for plugin in it.plugins}
        if standing and "/" in name:
            originals = [standing.original] if standing.original else []
        if name in plugins and standing is None and name not in source_names:
            _remove_plugin(change, plugins[name], name)
        elif name in source_names and (standing is None or is_whole_source == [(name, 1)]):
            _remove_source(change, name)
        elif standing is None:
            raise unknown("skill or source", name, [*survey.names(), *source_names, *plugins])
        elif standing.kind in ("handwritten", "learned") or not originals:
            delete_local(change, standing)
            change.did(standing.key, "removed")
        else:
            for original in originals:
                _remove_original(change, original)
        for source in change.draft.entries(layout.SUPPORT).keys() - library.lock.keys():
            support = change.draft.read_folder(layout.support_folder(source)) or {}
            if not still_in_use(change, source, support):
                remove_pinned(change, source, layout.support_folder(source), recorded.get(source))
    return change.report


def _remove_source(change: Change, name: str) -> None:
    pinned = change.library.lock.get(name)
    for key in pinned.skills if pinned else ():
        _remove_copy(change, name, key)
    for plugin in pinned.plugins if pinned else ():
        pin_plugin(change, name, plugin, {})
    change.pin(name, None)
    with change.editing_config() as document:
        set_source(document, name, None)


def _remove_plugin(change: Change, name: str, plugin: str) -> None:
    pin_plugin(change, name, plugin, {})
    if source := change.library.config.sources.get(name):
        plugins = tuple(other for other in source.plugins if other != plugin)
        with change.editing_config() as document:
            set_source(document, name, source._replace(plugins=plugins))
    change.did(plugin, "removed", "the plugin; its skills stay")


def _remove_original(change: Change, original: Original) -> None:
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
