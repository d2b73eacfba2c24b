"""The settings under `execution` in `.kata/config.json`."""

from typing import Literal, cast

from pydantic import Field

from kata import Confidence, Config, Count, Model, Seconds, StageName, Text


class WorkerConfig(Model):
    """Who does the driven steps of one stage."""

    executor: Text | None = Field(default=None, description="In place of `execution.executor`.")
    command: Text | None = Field(default=None, description="What --exec would give that executor.")
    model: Text | None = Field(default=None, description="What --model would give it.")


class ExecutionConfig(Model):
    """Who does driven steps, where, within what limits, and how sure a decision must be."""

    __foreign_keys__ = ("adapter", "config")
    __guarded_keys__ = ("confidenceThreshold", "sandbox", "sandboxPaths", "sandboxGateNetwork")
    __stage_keys__ = ("stages",)

    confidence_threshold: Confidence = Field(default=0.7, description="A decision under this raises a gate.")
    executor: Text | None = Field(default=None, description="Who does the steps that kata drives.")
    command: Text | None = Field(default=None, description="What --exec would give that executor.")
    model: Text | None = Field(default=None, description="What --model would give it.")
    attempts: Count = Field(default=3, ge=1, description="Tries at each step.")
    rounds: Count = Field(default=3, ge=1, description="Rounds that the driver gives a run before it asks a person.")
    step_timeout: Seconds = Field(default=3600, description="Seconds that one try may take.")
    stages: dict[StageName, WorkerConfig] = Field(default={}, description="Another worker for a stage.")
    worktree_dir: Text = Field(
        default="{{stateDir}}/worktrees",
        description="Where worktrees are made. `{{stateDir}}` is the user's state folder for kata.",
    )
    setup: Text | None = Field(default=None, description="A shell command that is run once in each worktree.")
    sandbox: bool = Field(default=False, description="Whether workers and the commands of every run are confined.")
    sandbox_paths: dict[Text, Literal["write", "read", "hide"]] = Field(
        default={}, description="What the sandbox allows with more files and folders."
    )
    sandbox_gate_network: bool = Field(default=True, description="Whether sandboxed gate commands have the network.")


def execution_of(config: Config) -> ExecutionConfig:
    """Return `config.execution` with its type, which the core's `Config` does not declare."""
    return cast(ExecutionConfig, dict(config)["execution"])
