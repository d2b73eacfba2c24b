"""Kata's public API. Each name is imported when it is first used, so that commands start quickly."""

from importlib import import_module

# Not imported from `typing`: under `python -m kata`, the working directory could still supply that module.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from kata.cli.invocation import Invocation
    from kata.contexts.condition import ConditionContext
    from kata.contexts.cooldown import CooldownContext
    from kata.engine.cooldown.history import PastCycle
    from kata.engine.execution import Assignment, Executor, WorkReport
    from kata.engine.method.init import InitOptions, Methodology
    from kata.engine.run.selection import SelectionContext
    from kata.errors import Blocked, DamagedFile, InvalidInput, KataError, KataWarning, NotFound, warn
    from kata.hookspecs import hookimpl
    from kata.models.artifact import Artifact
    from kata.models.base import StageCategory, to_json
    from kata.models.bypass import Bypass
    from kata.models.config import Config
    from kata.models.cooldown import Cooldown, Section
    from kata.models.cycle import Bet, Cycle, KataChoice
    from kata.models.decision import Decision, exact_mean
    from kata.models.definitions import Condition, Flavor, Step
    from kata.models.learning import Learning, Observation
    from kata.models.manifest import Manifest
    from kata.models.proposal import DROP, Drop, Evidence, Proposal
    from kata.models.resources import Contribution, Resources, Suggestion, Tool
    from kata.models.run import Gap, Run, Verdict
    from kata.models.summary import DecisionBrief, GapCounts, RatingTally, RunSummary, StageDetail, gap_key
    from kata.process import ProcessResult, run_process, supervised
    from kata.project import Project
    from kata.store.disk import replace_file
    from kata.store.files import parse_json, read_json
    from kata.store.runs import RunFolder
    from kata.store.trust import grant_trust, is_trusted
    from kata.version import __version__

_EXPORTS = {
    "cli.invocation": ("Invocation",),
    "contexts.condition": ("ConditionContext",),
    "contexts.cooldown": ("CooldownContext",),
    "engine.execution": ("Assignment", "Executor", "WorkReport"),
    "engine.cooldown.history": ("PastCycle",),
    "process": ("ProcessResult", "run_process", "supervised"),
    "engine.method.init": ("InitOptions", "Methodology"),
    "engine.run.selection": ("SelectionContext",),
    "errors": ("Blocked", "DamagedFile", "InvalidInput", "KataError", "KataWarning", "NotFound", "warn"),
    "hookspecs": ("hookimpl",),
    "models.artifact": ("Artifact",),
    "models.base": ("StageCategory", "to_json"),
    "models.bypass": ("Bypass",),
    "models.config": ("Config",),
    "models.cooldown": ("Cooldown", "Section"),
    "models.cycle": ("Bet", "Cycle", "KataChoice"),
    "models.decision": ("Decision", "exact_mean"),
    "models.definitions": ("Condition", "Flavor", "Step"),
    "models.learning": ("Learning", "Observation"),
    "models.manifest": ("Manifest",),
    "models.proposal": ("DROP", "Drop", "Evidence", "Proposal"),
    "models.resources": ("Contribution", "Resources", "Suggestion", "Tool"),
    "models.run": ("Gap", "Run", "Verdict"),
    "models.summary": ("DecisionBrief", "GapCounts", "RatingTally", "RunSummary", "StageDetail", "gap_key"),
    "project": ("Project",),
    "store.disk": ("replace_file",),
    "store.files": ("parse_json", "read_json"),
    "store.runs": ("RunFolder",),
    "store.trust": ("grant_trust", "is_trusted"),
    "version": ("__version__",),
}

__all__ = [
    "DROP",
    "Artifact",
    "Assignment",
    "Bet",
    "Blocked",
    "Bypass",
    "Condition",
    "ConditionContext",
    "Config",
    "Contribution",
    "Cooldown",
    "CooldownContext",
    "Cycle",
    "DamagedFile",
    "Decision",
    "DecisionBrief",
    "Drop",
    "Evidence",
    "Executor",
    "Flavor",
    "Gap",
    "GapCounts",
    "InitOptions",
    "InvalidInput",
    "Invocation",
    "KataChoice",
    "KataError",
    "KataWarning",
    "Learning",
    "Manifest",
    "Methodology",
    "NotFound",
    "Observation",
    "PastCycle",
    "ProcessResult",
    "Project",
    "Proposal",
    "RatingTally",
    "Resources",
    "Run",
    "RunFolder",
    "RunSummary",
    "Section",
    "SelectionContext",
    "StageCategory",
    "StageDetail",
    "Step",
    "Suggestion",
    "Tool",
    "Verdict",
    "WorkReport",
    "__version__",
    "exact_mean",
    "gap_key",
    "grant_trust",
    "hookimpl",
    "is_trusted",
    "parse_json",
    "read_json",
    "replace_file",
    "run_process",
    "supervised",
    "to_json",
    "warn",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"kata.{module}"), name)
                return value
        raise AttributeError(f"module 'kata' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
