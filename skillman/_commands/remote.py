"""What upstream has that the library lacks, found by rehearsing the update and the merges."""

from collections.abc import Sequence
from dataclasses import replace

from skillman._commands.frame import changing
from skillman._commands.merge_upstream import merge_fork
from skillman._commands.status import News, SkillNews, SourceNews
from skillman._commands.update import update_sources
from skillman._errors import SkillmanError
from skillman._files import layout
from skillman._files.layout import Place
from skillman._git.command import Progress
from skillman._library.change import Change
from skillman._library.report import Options
from skillman._skill.notice import Level, Notice, a_few
from skillman._sources.addresses import kind_at, location_of
from skillman._sources.commits import Commits


def upstream_news(place: Place, progress: Progress | None) -> News:
    """Return what an update and the merges would do. Only the cache of fetches is written."""
    with changing(place, Options(dry_run=True, commit=False, progress=progress), "") as change:
        library, report = change.library, change.report
        held = {
            (name, key)
            for name, pinned in library.lock.items()
            for key in pinned.skills | pinned.parts
            if library.is_held(name, key)
        }
        forks = change.evaluate().local_keys()
        if library.config.held:
            with change.editing_config() as document:
                del document["held"]
        sources, notices = [], []
        for name in list(library.config.sources):
            try:
                news = _of_source(change, name)
            except SkillmanError as error:
                notices.append(Notice("error", "source-failed", error.message, hint=error.hint))
            else:
                skills = [replace(skill, held=(name, skill.name) in held) for skill in news.skills]
                sources.append(replace(news, skills=skills))
        merges: dict[str, bool] = {}
        for fork in map(change.evaluate().find, forks):
            if fork.drifted and fork.original and (fork.original.source, fork.key) not in held:
                report.skills.clear()
                merge_fork(change, fork)
                merges[fork.key] = any(skill.action == "merged" for skill in report.skills)
        notices += [notice for notice in report.notices if notice.code.startswith("risk-")]
        change.refused = True
    clean = [key for key, is_clean in merges.items() if is_clean]
    return News(sources, clean, [key for key in merges if key not in clean], notices)


def _of_source(change: Change, name: str) -> SourceNews:
    """Rehearse one source's update, and return the skills that change, with their commits."""
    library, old = change.library, change.library.lock.get(name)
    change.report.skills.clear()
    update_sources(change, [name])
    new, source = library.lock[name], library.config.sources[name]
    has_history = kind_at(location_of(source, change.place)) == "git"

    def since(commit: str | None) -> Commits | None:
        if not (has_history and commit and new.commit):
            return None
        return change.sources.commits(source, commit, new.commit)

    skills, pinned = [], old.commit if old else None
    for outcome in change.report.skills:
        new_pin = new.skills.get(outcome.name)
        keys = [outcome.name, *(new_pin.formerly if new_pin else ())]
        old_pin = next((old.skills[key] for key in keys if old and key in old.skills), None)
        commits = since((old_pin and old_pin.commit) or pinned)
        folders = {pin.path for pin in (old_pin, new_pin) if pin}
        touching = commits.touching(folders) if commits else []
        skills.append(SkillNews(outcome.name, outcome.action, False, touching))
    return SourceNews(name, pinned, new.commit, len(since(pinned) or ()), skills)


def moved_sources(place: Place, names: Sequence[str], progress: Progress | None) -> list[Notice]:
    """Return a warning for each source whose skills have changed, or a note if only it has."""
    notices = []
    with changing(
        place, Options(dry_run=True, commit=False, progress=progress), "", capture=False
    ) as change:
        library, verdicts = change.library, change.evaluate()
        before, keys = library.lock, {verdicts.find(name).key for name in names}
        sources = [name for name in library.config.sources if name in before]
        if keys:
            sources = [name for name in sources if keys & before[name].skills.keys()]
        update_sources(change, sources)
        for name in sources:
            old, new = before[name], library.lock[name]
            old_pins, new_pins = old.skills | old.parts, new.skills | new.parts
            every = sorted(keys or {*old_pins, *new_pins})
            changed = [key for key in every if old_pins.get(key) != new_pins.get(key)]
            if changed or old.commit != new.commit:
                level: Level = "warning" if changed else "note"
                to = f" to {new.commit[:7]}" if new.commit else ""
                what = a_few(changed, 10) or "no skill"
                message = f"the source {name} has moved{to}, which changes {what}"
                hint = "Run `skillman merge-upstream`, or `skillman update`." if changed else ""
                notices.append(Notice(level, "moved", message, path=layout.LOCK, hint=hint))
    return notices + [notice for notice in change.report.notices if notice.code == "source-failed"]
