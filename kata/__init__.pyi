"""The public API: the one list of what `kata` exports.

A name from `kata_plugins` is listed only for type checkers and the docs. Its entry point in `kata.api` publishes it.
"""

from kata_plugins.doctor.api import Checkup as Checkup, Finding as Finding, Problem as Problem
from kata_plugins.drive.hookspecs import Scheduler as Scheduler
from kata_plugins.executors.api import Assignment as Assignment, Executor as Executor, WorkReport as WorkReport
from kata_plugins.importers.api import BacklogItem as BacklogItem
from kata_plugins.improve.api import Method as Method
from kata_plugins.knowledge.api import Knowledge as Knowledge
from kata_plugins.proposals.api import Proposals as Proposals

from .capture import OutputLog as OutputLog
from .cli.groups import CommandGroup as CommandGroup, command_conflicts as command_conflicts
from .cli.invocation import Invocation as Invocation, plain_text as plain_text
from .contexts.condition import ConditionContext as ConditionContext
from .contexts.cooldown import CooldownContext as CooldownContext
from .contexts.gaps import GapIndex as GapIndex
from .contexts.history import PastCycle as PastCycle
from .contexts.prompt import PromptContext as PromptContext
from .contexts.selection import SelectionContext as SelectionContext
from .cooldown.cooldowns import Cooldowns as Cooldowns
from .cycle.bets import new_bet as new_bet
from .cycle.cycles import Cycles as Cycles
from .cycle.editor import CycleEditor as CycleEditor, blank_cycle as blank_cycle
from .cycle.start import CycleStart as CycleStart, StartedRun as StartedRun
from .errors import (
    Blocked as Blocked,
    DamagedFile as DamagedFile,
    InvalidInput as InvalidInput,
    KataError as KataError,
    KataWarning as KataWarning,
    NotFound as NotFound,
    unknown as unknown,
    warn as warn,
)
from .git import Git as Git, TrialMerge as TrialMerge, is_secret_file as is_secret_file
from .hookspecs import hookimpl as hookimpl, hookspec as hookspec
from .host.isolation import isolated as isolated
from .host.results import Answer as Answer, instance_of as instance_of, record_of as record_of
from .lending.loans import Loans as Loans
from .lookup import all_cycles as all_cycles, by_prefix as by_prefix
from .masking import mask_secrets as mask_secrets
from .method.configuration import (
    merged_settings as merged_settings,
    stored_settings as stored_settings,
    write_settings as write_settings,
)
from .method.definitions import Definitions as Definitions
from .method.init import GIT_FILES as GIT_FILES, InitResult as InitResult
from .models.artifact import Artifact as Artifact
from .models.base import (
    Confidence as Confidence,
    Count as Count,
    Model as Model,
    Seconds as Seconds,
    Severity as Severity,
    StageCategory as StageCategory,
    StageName as StageName,
    Text as Text,
    Timestamp as Timestamp,
    new_id as new_id,
    now as now,
    stable_id as stable_id,
    title_of as title_of,
    to_json as to_json,
)
from .models.brief import Brief as Brief, FileToWrite as FileToWrite
from .models.bypass import Bypass as Bypass
from .models.config import (
    Config as Config,
    FlavorsConfig as FlavorsConfig,
    GatesConfig as GatesConfig,
    PluginsConfig as PluginsConfig,
    ProjectConfig as ProjectConfig,
    ProposalsConfig as ProposalsConfig,
    ResourcesConfig as ResourcesConfig,
    StageDefinition as StageDefinition,
    config_model as config_model,
)
from .models.cooldown import (
    BetReport as BetReport,
    Cooldown as Cooldown,
    CycleReport as CycleReport,
    DamagedRun as DamagedRun,
    Explanation as Explanation,
    Section as Section,
    SettledOutcome as SettledOutcome,
)
from .models.cycle import (
    Bet as Bet,
    Budget as Budget,
    Cycle as Cycle,
    KataChoice as KataChoice,
    ProposalRef as ProposalRef,
)
from .models.decision import (
    Decision as Decision,
    DecisionOutcome as DecisionOutcome,
    RecordedDecision as RecordedDecision,
    exact_mean as exact_mean,
)
from .models.definitions import (
    Condition as Condition,
    DeclaredArtifact as DeclaredArtifact,
    Flavor as Flavor,
    FlavorHint as FlavorHint,
    FlavorStep as FlavorStep,
    Gate as Gate,
    Kata as Kata,
    Override as Override,
    Side as Side,
    Step as Step,
    Validation as Validation,
)
from .models.diagnostic import Diagnostic as Diagnostic
from .models.event import (
    Actor as Actor,
    AttemptEnded as AttemptEnded,
    BypassEvent as BypassEvent,
    Event as Event,
    GateChecked as GateChecked,
    GateEvent as GateEvent,
    RunReworked as RunReworked,
)
from .models.keys import stray_keys as stray_keys
from .models.learning import Learning as Learning, Observation as Observation, Tier as Tier
from .models.manifest import (
    Action as Action,
    Manifest as Manifest,
    Output as Output,
    PromptSection as PromptSection,
    Synthesis as Synthesis,
)
from .models.methodology import InitOptions as InitOptions, Installation as Installation, Methodology as Methodology
from .models.parsing import Rejected as Rejected, explain as explain, parse as parse
from .models.proposal import (
    DROP as DROP,
    Drop as Drop,
    Evidence as Evidence,
    MethodChange as MethodChange,
    Proposal as Proposal,
)
from .models.resources import (
    Contribution as Contribution,
    Resources as Resources,
    Suggestion as Suggestion,
    Tool as Tool,
)
from .models.run import (
    ApprovedGate as ApprovedGate,
    CheckedCondition as CheckedCondition,
    FlavorState as FlavorState,
    Gap as Gap,
    GateCheck as GateCheck,
    PendingGate as PendingGate,
    Run as Run,
    StageState as StageState,
    StepState as StepState,
    Verdict as Verdict,
    gap_with_id as gap_with_id,
)
from .models.run_views import (
    FlavorView as FlavorView,
    Landing as Landing,
    RunDiff as RunDiff,
    RunRow as RunRow,
    RunStatus as RunStatus,
    StageView as StageView,
)
from .models.summary import (
    DecisionBrief as DecisionBrief,
    GapCounts as GapCounts,
    RatingTally as RatingTally,
    RunSummary as RunSummary,
    StageDetail as StageDetail,
    StepTries as StepTries,
    gap_key as gap_key,
)
from .models.usage import (
    BetBudget as BetBudget,
    BudgetStatus as BudgetStatus,
    Cost as Cost,
    CycleView as CycleView,
    OutsideSpend as OutsideSpend,
    Spend as Spend,
    Tokens as Tokens,
    Usage as Usage,
)
from .models.verification import Recheck as Recheck, Verification as Verification
from .plugins import (
    HookInfo as HookInfo,
    PluginInfo as PluginInfo,
    Plugins as Plugins,
    TrustedFile as TrustedFile,
)
from .process import (
    ProcessResult as ProcessResult,
    interrupt_when as interrupt_when,
    run_process as run_process,
    supervised as supervised,
)
from .project import Project as Project
from .records.artifacts import Artifacts as Artifacts
from .records.decisions import Decisions as Decisions
from .records.gaps import Gaps as Gaps, PlacedGap as PlacedGap
from .records.usage import UsageLog as UsageLog
from .requirements import require_a_person as require_a_person, require_extra as require_extra
from .run.approvals import (
    Approval as Approval,
    Gates as Gates,
    Rejection as Rejection,
    WaitingGate as WaitingGate,
)
from .run.runs import Runs as Runs
from .run.stages import StageResult as StageResult, Stages as Stages
from .run.steps import StepResult as StepResult, Steps as Steps
from .sandbox import Sandbox as Sandbox
from .store.decoding import Unreadable as Unreadable, decode_json as decode_json
from .store.definitions import METHOD_FOLDERS as METHOD_FOLDERS, DefinitionFiles as DefinitionFiles
from .store.disk import replace_file as replace_file
from .store.files import (
    parse_json as parse_json,
    read_json as read_json,
    read_record as read_record,
    read_text as read_text,
)
from .store.logs import LogLine as LogLine
from .store.method import (
    method_files as method_files,
    method_version as method_version,
    path_in as path_in,
    present_text as present_text,
    text_digest as text_digest,
)
from .store.paths import checked_name as checked_name
from .store.replay import replayable as replayable
from .store.runs import RunFolder as RunFolder
from .store.state import Store as Store
from .store.transaction import Transaction as Transaction, writing as writing
from .store.trust import grant_trust as grant_trust, is_trusted as is_trusted
from .version import __version__ as __version__
