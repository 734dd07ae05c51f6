"""`check --remote`: whether the sources have moved. Only the cache of fetches is written."""

from collections.abc import Sequence

from skillman._operations.change.frame import changing
from skillman._operations.change.options import Options
from skillman._operations.update import update_sources
from skillman._rules.notice import Level, Notice
from skillman._storage import layout
from skillman._storage.git.command import Progress
from skillman._storage.layout import Place


def moved_sources(place: Place, names: Sequence[str], progress: Progress | None) -> list[Notice]:
    """A warning where skills have changed, and a note where only the commit has."""
    notices = []
    with changing(place, Options(True, False, progress), "", capture=False) as change:
        library, survey = change.library, change.survey()
        before, keys = library.lock, {survey.find(name).key for name in names}
        sources = [n for n in library.config.sources if n in before]
        sources = [n for n in sources if not keys or keys & before[n].skills.keys()]
        update_sources(change, sources)
        for name in sources:
            old, new = before[name], library.lock[name]
            every = sorted(keys or {*old.skills, *new.skills})
            changed = [key for key in every if old.skills.get(key) != new.skills.get(key)]
            if changed or old.commit != new.commit:
                level: Level = "warning" if changed else "note"
                to = f" to {new.commit[:7]}" if new.commit else ""
                what = ", ".join(changed[:10]) + ", ..." * bool(changed[10:]) or "no skill"
                message = f"the source {name} has moved{to}, which changes {what}"
                hint = "Run `skillman merge-upstream`, or `skillman update`." if changed else ""
                notices.append(Notice(level, "moved", message, path=layout.LOCK, hint=hint))
    return notices + [n for n in change.report.notices if n.code == "source-failed"]
