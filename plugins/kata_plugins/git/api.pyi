from .branches import Repository as Repository, Tree as Tree, prerequisite_runs as prerequisite_runs
from .command import Git as Git, TrialMerge as TrialMerge
from .commits import CommitRefused as CommitRefused, inner_repositories_with_work as inner_repositories_with_work
from .diff import RunDiff as RunDiff, run_diff as run_diff
from .edits import edited_by_hand as edited_by_hand, is_edit as is_edit
from .landings import MERGED_TARGET as MERGED_TARGET, landings as landings, target_ref as target_ref
from .leftovers import (
    CACHE_FOLDERS as CACHE_FOLDERS,
    PACKAGE_FOLDERS as PACKAGE_FOLDERS,
    is_secret_file as is_secret_file,
    is_test as is_test,
)
from .locate import (
    Place as Place,
    follow_pointer as follow_pointer,
    linked_places as linked_places,
    own_place as own_place,
)
from .merges import (
    is_ancestor as is_ancestor,
    merge_work as merge_work,
    start_of_reverted_part as start_of_reverted_part,
)
from .messages import (
    MESSAGE_FILE as MESSAGE_FILE,
    change_subject as change_subject,
    landing_message as landing_message,
    message_request as message_request,
)
from .output import (
    discard_output as discard_output,
    learn_rewritten_files as learn_rewritten_files,
    noting_output as noting_output,
)
from .plumbing import (
    NO_HOOKS as NO_HOOKS,
    OUTSIDE_STATE as OUTSIDE_STATE,
    identity_options as identity_options,
    ignored_paths as ignored_paths,
    lines_with as lines_with,
    listed as listed,
    objects_in as objects_in,
    on_index as on_index,
    spare_index as spare_index,
)
from .references import JOINER as JOINER, without_commands as without_commands, without_references as without_references
from .running import GitRunner as GitRunner
from .setup import (
    INCLUDE_FILE as INCLUDE_FILE,
    ignored_since_setup as ignored_since_setup,
    set_up_worktree as set_up_worktree,
)
from .undoing import Snapshot as Snapshot, Undone as Undone, take_snapshot as take_snapshot, undo_since as undo_since
from .work import one_look as one_look, present_work as present_work
from .worktrees import INCOMPLETE_MARK as INCOMPLETE_MARK, Worktrees as Worktrees
