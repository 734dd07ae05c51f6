"""Every public name. `skillman` loads this on first use, so that no command has to."""

from skillman._api import Library, Skill, Writing
from skillman._commands.check import CheckReport
from skillman._commands.diff import Diff
from skillman._commands.doctor import AgentView, Diagnosis, LoadedSkill
from skillman._commands.export import Exported
from skillman._commands.gc import Freed
from skillman._commands.list import Described, Listed
from skillman._commands.log import LogEntry
from skillman._commands.resolve import Questions
from skillman._commands.search import Match, Matches
from skillman._commands.status import News, SkillNews, SourceNews, Status
from skillman._errors import BusyError, NotFoundError, SkillmanError
from skillman._learning.configure import Configuration
from skillman._learning.learn import LearnReport, Preview
from skillman._learning.proposals import FileEdit, Proposal
from skillman._learning.schedule import Slot
from skillman._learning.schedule_run import Ran, RunReport
from skillman._learning.setting_up import SetupReport
from skillman._learning.usage import SkillUse, UsageReport
from skillman._library.report import (
    ChangedOriginal,
    EditOutcome,
    Outcome,
    PathChange,
    Report,
    SourceMove,
)
from skillman._merge.counterparts import Counterpart
from skillman._merge.values import FileMerge, Hunk
from skillman._model.conversation import Call, Message, Thought
from skillman._model.history import Request, RunDetail, RunList, RunSummary
from skillman._model.policy import Value
from skillman._skill.notice import Notice
from skillman._sources.commits import SourceCommit
from skillman._upstream.briefs import ExplainedEdit, MovedText
from skillman._upstream.questions import Question

__all__ = [
    "AgentView",
    "BusyError",
    "Call",
    "ChangedOriginal",
    "CheckReport",
    "Configuration",
    "Counterpart",
    "Described",
    "Diagnosis",
    "Diff",
    "EditOutcome",
    "ExplainedEdit",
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
    "MovedText",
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
    "SourceMove",
    "SourceNews",
    "Status",
    "Thought",
    "UsageReport",
    "Value",
    "Writing",
]
