"""The public API: the one list of what `kata` exports."""

from .cli.invocation import Invocation as Invocation
from .contexts.condition import ConditionContext as ConditionContext
from .contexts.cooldown import CooldownContext as CooldownContext
from .engine.cooldown.history import PastCycle as PastCycle
from .engine.execution import Assignment as Assignment, Executor as Executor, WorkReport as WorkReport
from .engine.method.init import InitOptions as InitOptions, Methodology as Methodology
from .engine.run.selection import SelectionContext as SelectionContext
from .errors import (
    Blocked as Blocked,
    DamagedFile as DamagedFile,
    InvalidInput as InvalidInput,
    KataError as KataError,
    KataWarning as KataWarning,
    NotFound as NotFound,
    warn as warn,
)
from .git import Git as Git
from .hookspecs import hookimpl as hookimpl
from .models.artifact import Artifact as Artifact
from .models.base import StageCategory as StageCategory, to_json as to_json
from .models.bypass import Bypass as Bypass
from .models.config import Config as Config
from .models.cooldown import Cooldown as Cooldown, Section as Section
from .models.cycle import Bet as Bet, Cycle as Cycle, KataChoice as KataChoice
from .models.decision import Decision as Decision, exact_mean as exact_mean
from .models.definitions import Condition as Condition, Flavor as Flavor, Step as Step
from .models.learning import Learning as Learning, Observation as Observation
from .models.manifest import Manifest as Manifest
from .models.proposal import DROP as DROP, Drop as Drop, Evidence as Evidence, Proposal as Proposal
from .models.resources import (
    Contribution as Contribution,
    Resources as Resources,
    Suggestion as Suggestion,
    Tool as Tool,
)
from .models.run import Gap as Gap, Run as Run, Verdict as Verdict
from .models.summary import (
    DecisionBrief as DecisionBrief,
    GapCounts as GapCounts,
    RatingTally as RatingTally,
    RunSummary as RunSummary,
    StageDetail as StageDetail,
    gap_key as gap_key,
)
from .process import ProcessResult as ProcessResult, run_process as run_process, supervised as supervised
from .project import Project as Project
from .store.disk import replace_file as replace_file
from .store.files import parse_json as parse_json, read_json as read_json
from .store.runs import RunFolder as RunFolder
from .store.trust import grant_trust as grant_trust, is_trusted as is_trusted
from .version import __version__ as __version__
