from .branches import Repository as Repository, Tree as Tree, prerequisite_runs as prerequisite_runs
from .command import Git as Git, TrialMerge as TrialMerge, is_secret_file as is_secret_file
from .commits import (
    MESSAGE_FILE as MESSAGE_FILE,
    NO_HOOKS as NO_HOOKS,
    OUTSIDE_STATE as OUTSIDE_STATE,
    Refused as Refused,
    commit_message as commit_message,
    identity as identity,
    stranded_repositories as stranded_repositories,
)
from .setup import INCLUDE_FILE as INCLUDE_FILE, furnish as furnish
from .worktrees import BEING_MADE as BEING_MADE, Worktrees as Worktrees
