"""Every public name. `skillman` loads this on first use, so that no command has to."""

from skillman._api import Library, Skill, Writing
from skillman._errors import BusyError, NotFoundError, SkillmanError
from skillman._learning.configure import Configuration
from skillman._learning.learn import LearnReport, Preview
from skillman._learning.model.history import Request, RunDetail, RunList, RunSummary
from skillman._learning.proposals import FileEdit, Proposal
from skillman._learning.rules.conversation import Call, Message, Thought
from skillman._learning.rules.policy import Value
from skillman._learning.schedule import Slot
from skillman._learning.schedule_run import Ran, RunReport
from skillman._learning.setting_up import SetupReport
from skillman._learning.usage import SkillUse, UsageReport
from skillman._operations.change.report import Outcome, PathChange, Report
from skillman._operations.check import CheckReport
from skillman._operations.diff import Diff
from skillman._operations.doctor import AgentView, Diagnosis, LoadedSkill
from skillman._operations.export import Exported
from skillman._operations.gc import Freed
from skillman._operations.list import Listed
from skillman._operations.log import LogEntry
from skillman._operations.overview.values import News, SkillNews, SourceNews, Status
from skillman._operations.resolve import Questions
from skillman._operations.search import Match, Matches
from skillman._operations.show import Described
from skillman._operations.skills.questions import Question
from skillman._rules.merge.values import FileMerge, Hunk
from skillman._rules.notice import Notice
from skillman._storage.sources.commits import SourceCommit

__all__ = [
    "AgentView",
    "BusyError",
    "Call",
    "CheckReport",
    "Configuration",
    "Described",
    "Diagnosis",
    "Diff",
    "Exported",
    "FileEdit",
    "FileMerge",
    "Freed",
    "Hunk",
    "LearnReport",
    "Library",
    "Listed",
    "LoadedSkill",
    "LogEntry",
    "Match",
    "Matches",
    "Message",
    "News",
    "NotFoundError",
    "Notice",
    "Outcome",
    "PathChange",
    "Preview",
    "Proposal",
    "Question",
    "Questions",
    "Ran",
    "Report",
    "Request",
    "RunDetail",
    "RunList",
    "RunReport",
    "RunSummary",
    "SetupReport",
    "Skill",
    "SkillNews",
    "SkillUse",
    "SkillmanError",
    "Slot",
    "SourceCommit",
    "SourceNews",
    "Status",
    "Thought",
    "UsageReport",
    "Value",
    "Writing",
]
