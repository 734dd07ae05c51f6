"""What agents are served besides skills: support files, and Claude Code's plugins."""

from skillman._storage import layout
from skillman._storage.agents import real_folder, user_folder
from skillman._storage.view import LibraryView

WAY_OUT = ".agents"
"""A plugin's skills lie two folders deeper. This link is where their `../../../.agents` leads."""


def support_folders(library: LibraryView) -> list[str]:
    folders = [layout.SERVED_SUPPORT, *[user_folder(layout.SERVED_SUPPORT)] * library.place.is_user]
    return list(dict.fromkeys(real_folder(library, folder) for folder in folders))


def besides_skills(library: LibraryView, folders: list[str]) -> tuple[dict[str, str], set[str]]:
    """Each such entry with the folder that it shows, and the entries that a plugin stands for."""
    entries = {
        f"{folder}/{source}": layout.support_folder(source)
        for source in library.files.entries(layout.SUPPORT)
        for folder in support_folders(library)
    }
    plugins, members = plugin_entries(library, folders)
    return (
        (entries, set()) if not plugins or library.serves_copies else (entries | plugins, members)
    )


def plugin_entries(library: LibraryView, folders: list[str]) -> tuple[dict[str, str], set[str]]:
    """The plugins' part of that, on a machine that makes links."""
    plugins = {
        name: plugin
        for source, pinned in library.lock.items()
        for name, plugin in pinned.plugins.items()
        if not library.config.copies and not library.is_disabled(name, source)
    }
    own = ".claude/skills"
    claude = plugins and real_folder(library, user_folder(own) if library.place.is_user else own)
    if claude not in folders:
        return {}, set()
    entries = {f"{claude}/{name}": layout.plugin_folder(name) for name in plugins}
    entries[f"{claude}/{WAY_OUT}"] = WAY_OUT
    # A plugin's links lead through the first folder, so there its skills must stay.
    members = {f"{claude}/{key}" for plugin in plugins.values() for key in plugin.skills}
    return entries, members if claude != folders[0] else set()
