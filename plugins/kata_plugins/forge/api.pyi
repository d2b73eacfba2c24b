from .base import (
    Comment as Comment,
    Forge as Forge,
    Issue as Issue,
    Job as Job,
    PullRequest as PullRequest,
)
from .connection import Connection as Connection
from .settings import forge_settings as forge_settings
