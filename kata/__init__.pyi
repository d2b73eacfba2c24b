"""The public API: the one list of what `kata` exports.

A name from `kata_plugins` is listed only for type checkers and the docs. Its entry point in `kata.api` publishes it.
"""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from kata_plugins.briefs.done import submit_step as _submit_step
from kata_plugins.briefs.next import next_work as _next_work
from kata_plugins.commands.plugin_list import (
    HookInfo as HookInfo,
    PluginInfo as PluginInfo,
    TrustedFile as TrustedFile,
    all_hooks as _all_hooks,
    all_plugins as _all_plugins,
    trust_files as _trust_files,
)
from kata_plugins.doctor.api import Checkup as Checkup, Finding as Finding, Problem as Problem
from kata_plugins.doctor.examination import examine as _examine
from kata_plugins.drive.budget import check_budget as _check_budget
from kata_plugins.drive.hookspecs import Scheduler as Scheduler
from kata_plugins.executors.api import (
    Assignment as Assignment,
    Executor as Executor,
    Grants as Grants,
    Resume as Resume,
    WorkReport as WorkReport,
    find_executors as _find_executors,
)
from kata_plugins.fleet.api import Loans as Loans
from kata_plugins.forge.api import (
    Comment as Comment,
    Connection as Connection,
    Forge as Forge,
    Issue as Issue,
    Job as Job,
    PullRequest as PullRequest,
)
from kata_plugins.forge.hookspecs import ForgeKind as ForgeKind
from kata_plugins.gaps.records import Gaps as Gaps, PlacedGap as PlacedGap
from kata_plugins.git.api import Git as Git
from kata_plugins.git.diff import run_diff as _run_diff
from kata_plugins.importers.api import BacklogItem as BacklogItem
from kata_plugins.importers.importing import import_bets as _import_bets
from kata_plugins.improve.api import Method as Method
from kata_plugins.knowledge.api import Knowledge as Knowledge
from kata_plugins.methodologies.configuration import configure as _configure
from kata_plugins.methodologies.definitions import Definitions as Definitions
from kata_plugins.methodologies.init import (
    InitResult as InitResult,
    initialise as _initialise,
    install_file as _install_file,
)
from kata_plugins.overview.api import overview as _overview
from kata_plugins.overview.events import run_events as _run_events
from kata_plugins.overview.models import (
    FlavorView as FlavorView,
    RunRow as RunRow,
    RunStatus as RunStatus,
    StageView as StageView,
)
from kata_plugins.overview.runs import run_rows as _run_rows, run_status as _run_status
from kata_plugins.processes.capture import OutputLog as OutputLog
from kata_plugins.processes.masking import mask_secrets as mask_secrets
from kata_plugins.processes.process import (
    Confinement as Confinement,
    ProcessResult as ProcessResult,
    run_process as run_process,
)
from kata_plugins.proof.results import Case as Case
from kata_plugins.proof.runners.runner import Runner as Runner, SuiteReport as SuiteReport, SuiteRequest as SuiteRequest
from kata_plugins.proposals.api import Proposals as Proposals, draft_cycle as _draft_cycle
from kata_plugins.single_bet.api import begin_bet as _begin_bet
from kata_plugins.watch.review import claim as _claim

from .cli.groups import CommandGroup as CommandGroup
from .cli.invocation import Invocation as Invocation, plain_text as plain_text
from .contexts.condition import ConditionContext as ConditionContext
from .contexts.cooldown import CooldownContext as CooldownContext
from .contexts.gaps import GapIndex as GapIndex
from .contexts.history import PastCycle as PastCycle
from .contexts.prompt import PromptContext as PromptContext
from .contexts.selection import SelectionContext as SelectionContext
from .cooldown.cooldowns import Cooldowns as Cooldowns
from .cycle.bets import new_bet as new_bet
from .cycle.cycles import Cycles as _Cycles
from .cycle.editor import CycleEditor as CycleEditor, blank_cycle as blank_cycle
from .cycle.start import CycleStart as CycleStart, StartedRun as StartedRun
from .environment import inherited as inherited, withheld as withheld
from .errors import (
    Blocked as Blocked,
    DamagedFile as DamagedFile,
    InvalidInput as InvalidInput,
    KataError as KataError,
    KataWarning as KataWarning,
    NotFound as NotFound,
    Waiting as Waiting,
    unknown as unknown,
    warn as warn,
)
from .hookspecs import hookimpl as hookimpl, hookspec as hookspec
from .host.isolation import isolated as isolated
from .host.registry import (
    Origin as Origin,
    Plugin as Plugin,
    PluginState as PluginState,
    Registry as Registry,
    project_files as project_files,
)
from .host.results import Answer as Answer, instance_of as instance_of, record_of as record_of
from .host.vetting import hook_arguments as hook_arguments
from .installed import EntryPoint as EntryPoint, entry_points as entry_points
from .lookup import all_cycles as all_cycles, by_prefix as by_prefix, find_run as find_run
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
    Diagnostic as Diagnostic,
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
    Contribution as Contribution,
    DeclaredArtifact as DeclaredArtifact,
    Flavor as Flavor,
    FlavorHint as FlavorHint,
    FlavorStep as FlavorStep,
    Gate as Gate,
    Kata as Kata,
    Override as Override,
    Resources as Resources,
    Side as Side,
    Step as Step,
    Suggestion as Suggestion,
    Tool as Tool,
    Validation as Validation,
)
from .models.event import (
    Actor as Actor,
    AttemptEnded as AttemptEnded,
    Bypass as Bypass,
    BypassEvent as BypassEvent,
    Event as Event,
    GateChecked as GateChecked,
    GateEvent as GateEvent,
    RunReworked as RunReworked,
    typed_event as typed_event,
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
from .models.methodology import InitOptions as InitOptions, Methodology as Methodology
from .models.parsing import Rejected as Rejected, explain as explain, parse as parse
from .models.plan import Plan as Plan
from .models.proposal import (
    DROP as DROP,
    Drop as Drop,
    Evidence as Evidence,
    MethodChange as MethodChange,
    Proposal as Proposal,
)
from .models.run import (
    ApprovedGate as ApprovedGate,
    CheckedCondition as CheckedCondition,
    Checkout as Checkout,
    FlavorState as FlavorState,
    Gap as Gap,
    GateCheck as GateCheck,
    Landing as Landing,
    LandingState as LandingState,
    PendingGate as PendingGate,
    Recheck as Recheck,
    Run as Run,
    StageState as StageState,
    Status as Status,
    StepState as StepState,
    Verdict as Verdict,
    Verification as Verification,
    gap_with_id as gap_with_id,
)
from .models.summary import (
    DecisionBrief as DecisionBrief,
    Delivery as Delivery,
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
from .plugins import Plugins as _Plugins
from .project import Project as _Project
from .run.artifacts import Artifacts as Artifacts
from .run.checks import lacks_approval as lacks_approval
from .run.decisions import Decisions as Decisions
from .run.editor import RunEditor as RunEditor
from .run.holds import (
    Approval as Approval,
    Gates as Gates,
    Rejection as Rejection,
    WaitingGate as WaitingGate,
    waiting_gates as waiting_gates,
)
from .run.plan import key_of as key_of, resolve_plan as resolve_plan
from .run.rules import awaited_bets as awaited_bets, require_turn as require_turn
from .run.runs import Runs as _Runs
from .run.selection import has_approval as has_approval
from .run.stages import StageResult as StageResult, Stages as Stages
from .run.state import RunState as RunState, StepRef as StepRef
from .run.steps import StepResult as StepResult, Steps as Steps
from .run.usage import UsageLog as _UsageLog
from .store.decoding import Unreadable as Unreadable, decode_json as decode_json
from .store.definitions import METHOD_FOLDERS as METHOD_FOLDERS, DefinitionFiles as DefinitionFiles
from .store.disk import replace_file as replace_file
from .store.files import (
    damaged as damaged,
    parse_json as parse_json,
    read_bytes as read_bytes,
    read_json as read_json,
    read_record as read_record,
    read_text as read_text,
)
from .store.fold import Fold as Fold, read_events as read_events
from .store.locks import hold_lock as hold_lock
from .store.logs import LogLine as LogLine
from .store.memory import until_changed as until_changed
from .store.method import method_files as method_files, method_version as method_version, text_digest as text_digest
from .store.paths import checked_name as checked_name
from .store.replay import replayable as replayable
from .store.runs import VIEW_MARK as VIEW_MARK, RunFolder as RunFolder
from .store.state import Store as Store
from .store.transaction import Transaction as Transaction, writing as writing
from .store.trust import grant_trust as grant_trust, is_trusted as is_trusted
from .version import __version__ as __version__

_P = ParamSpec("_P")
_R = TypeVar("_R")

def _bound(function: Callable[Concatenate[Project, _P], _R]) -> staticmethod[_P, _R]: ...

# Each class below is the core's, with the members that built-in plugins publish on it.
class Project(_Project):
    #: The method: steps, flavors and katas.
    definitions: Definitions
    #: What runs found that the method did not cover.
    gaps: Gaps
    #: The learnings kept for later prompts and cooldowns.
    knowledge: Knowledge
    #: Changes to the method: applying a proposal's, the log, and undoing one.
    method: Method
    #: The work that cooldowns suggest for the next cycle.
    proposals: Proposals
    #: The runs that are lent to workers elsewhere.
    loans: Loans
    configure = _bound(_configure)
    doctor = _bound(_examine)
    done = _bound(_submit_step)
    initialise = _bound(_initialise)
    install = _bound(_install_file)
    next = _bound(_next_work)
    status = _bound(_overview)

class Cycles(_Cycles):
    begin = _bound(_begin_bet)
    draft = _bound(_draft_cycle)
    import_bets = _bound(_import_bets)

class Plugins(_Plugins):
    all = _bound(_all_plugins)
    executors = _bound(_find_executors)
    hooks = _bound(_all_hooks)
    trust = _bound(_trust_files)

class Runs(_Runs):
    all = _bound(_run_rows)
    claim = _bound(_claim)
    diff = _bound(_run_diff)
    events = _bound(_run_events)
    status = _bound(_run_status)

class UsageLog(_UsageLog):
    check = _bound(_check_budget)
