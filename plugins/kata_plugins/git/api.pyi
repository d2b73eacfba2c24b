from .branches import Repository as Repository, Tree as Tree, prerequisite_runs as prerequisite_runs
from .command import Git as Git, TrialMerge as TrialMerge, is_secret_file as is_secret_file
from .commits import (
    MESSAGE_FILE as MESSAGE_FILE,
    CommitRefused as CommitRefused,
    commit_message as commit_message,
    inner_repositories_with_work as inner_repositories_with_work,
)
from .diff import RunDiff as RunDiff, run_diff as run_diff
from .plumbing import (
    NO_HOOKS as NO_HOOKS,
    OUTSIDE_STATE as OUTSIDE_STATE,
    identity_options as identity_options,
    listed as listed,
    spare_index as spare_index,
)
from .setup import INCLUDE_FILE as INCLUDE_FILE, set_up_worktree as set_up_worktree
from .worktrees import INCOMPLETE_MARK as INCOMPLETE_MARK, Worktrees as Worktrees
