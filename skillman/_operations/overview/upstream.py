"""What upstream has that the library lacks, found by rehearsing the update and the merges."""

from dataclasses import replace

from skillman._errors import SkillmanError
from skillman._operations.change.change import Change
from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.merge_upstream import merge_fork
from skillman._operations.overview.values import News, SkillNews, SourceNews
from skillman._operations.update import update_sources
from skillman._rules.notice import Notice
from skillman._storage.git.command import Progress
from skillman._storage.layout import Place
from skillman._storage.sources.addresses import kind_at, location_of
from skillman._storage.sources.commits import Commits


def upstream_news(place: Place, progress: Progress | None) -> News:
    """Only the cache of fetches is written."""
    with changing(place, Options(True, False, progress), "") as change:
        library, report = change.library, change.report
        held = {
            (name, key)
            for name, pinned in library.lock.items()
            for key in pinned.skills
            if library.is_held(name, key)
        }
        forks = change.survey().local_names()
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
                skills = [replace(it, held=(name, it.name) in held) for it in news.skills]
                sources.append(replace(news, skills=skills))
        merges: dict[str, bool] = {}
        for fork in map(change.survey().find, forks):
            if fork.drifted and fork.original and (fork.original.source, fork.key) not in held:
                report.skills.clear()
                merge_fork(change, fork)
                merges[fork.key] = any(it.action == "merged" for it in report.skills)
        notices += [it for it in report.notices if it.code.startswith("risk-")]
        change.refused = True
    clean = [key for key, is_clean in merges.items() if is_clean]
    return News(sources, clean, [key for key in merges if key not in clean], notices)


def _of_source(change: Change, name: str) -> SourceNews:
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
        now = new.skills.get(outcome.name)
        keys = [outcome.name, *(now.formerly if now else ())]
        then = next((old.skills[key] for key in keys if old and key in old.skills), None)
        commits = since((then and then.commit) or pinned)
        folders = {pin.path for pin in (then, now) if pin}
        touching = commits.touching(folders) if commits else []
        skills.append(SkillNews(outcome.name, outcome.action, False, touching))
    return SourceNews(name, pinned, new.commit, len(since(pinned) or ()), skills)
