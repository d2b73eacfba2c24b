from .baseline import checks_failing_before_work as checks_failing_before_work
from .driving import (
    drive_options as drive_options,
    drive_to_the_end as drive_to_the_end,
    require_sandbox as require_sandbox,
    runs_to_confine as runs_to_confine,
)
from .flags import (
    address_option as address_option,
    attempt_options as attempt_options,
    fleet_options as fleet_options,
    in_place_option as in_place_option,
    program_options as program_options,
    remote_option as remote_option,
    watch_option as watch_option,
    worker_options as worker_options,
)
from .logs import read_newest_log as read_newest_log
from .options import DriveOptions as DriveOptions
from .pause import Pause as Pause
from .results import (
    DriveResult as DriveResult,
    Status as Status,
    Stop as Stop,
    as_stop as as_stop,
    with_answers as with_answers,
)
from .run import RunDriver as RunDriver, stop_at as stop_at
from .schedule import drive_all as drive_all
from .starting import drive_new_run as drive_new_run, start_by_hand as start_by_hand
from .workers import choose_workers as choose_workers
