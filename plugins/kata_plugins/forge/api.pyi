from .base import (
    Comment as Comment,
    Forge as Forge,
    Issue as Issue,
    Job as Job,
    PullRequest as PullRequest,
)
from .connection import Connection as Connection
from .hosting import Hosting as Hosting, connect as connect, forge_address as forge_address, forge_kinds as forge_kinds
from .issues import IssueText as IssueText, read_issue as read_issue
from .remote import Remote as Remote, issue_number as issue_number
from .settings import forge_settings as forge_settings
from .visible import LEFT_OUT as LEFT_OUT, visible_text as visible_text
