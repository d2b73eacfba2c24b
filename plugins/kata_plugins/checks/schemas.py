"""`schema-valid`: check recorded JSON artifacts against JSON Schemas."""

import json
import sys
from pathlib import Path
from typing import Any

from kata import Condition, ConditionContext, KataError, Verdict, read_json
from kata_plugins.processes.api import run_process

_PROGRAM = Path(__file__).with_name("schema_faults.py")
_DEFAULT_SECONDS = 600.0
_DRY_SECONDS = 3.0


def check_schemas(condition: Condition, context: ConditionContext, *, dry: bool) -> Verdict:
    """Check the named artifact or, with no name, every artifact that the step declares with a schema."""
    declared = {artifact.name: artifact.json_schema for artifact in context.step.artifacts}
    names = [condition.artifact_name] if condition.artifact_name else [n for n, s in declared.items() if s is not None]
    if not names:
        return Verdict(status="unmet", detail="The condition has no `artifactName`, and no artifact has a `schema`.")
    faults, checks = [], {}
    for name in names:
        schema = declared.get(name) if condition.json_schema is None else condition.json_schema
        try:
            checks[name] = _schema_and_document(name, schema, context)
        except KataError as error:
            faults.append(f"{name}: {error.message}")
    if checks:
        timeout = condition.timeout or _DEFAULT_SECONDS
        found = _faults(checks, min(timeout, _DRY_SECONDS) if dry else timeout, context.run_dir)
        if found is None and dry:
            return Verdict(status="undetermined", detail=f"Checking {', '.join(checks)} takes a while.")
        stopped = f"the check was stopped at its time limit of {timeout:g} s; look for a slow `pattern`"
        faults += [f"{', '.join(checks)}: {stopped}"] if found is None else found
    if faults:
        return Verdict(status="unmet", detail="; ".join(faults))
    return Verdict(status="met", detail=f"Valid against its schema: {', '.join(names)}.")


def _schema_and_document(name: str, schema: dict[str, Any] | str | None, context: ConditionContext) -> tuple[Any, Any]:
    if schema is None:
        raise KataError("neither the condition nor the declared artifact gives a `schema`")
    file = context.artifact_file(name)
    if file is None:
        raise KataError("the run has no file of this name")
    return context.definition_json(schema) if isinstance(schema, str) else schema, read_json(file, relaxed=False)


def _faults(checks: dict[str, tuple[Any, Any]], timeout: float, folder: Path) -> list[str] | None:
    """Return how the documents break their schemas, or None if the time runs out."""
    printed = bytearray()
    command = [sys.executable, "-P", str(_PROGRAM)]
    result = run_process(command, cwd=folder, timeout=timeout, stdin=json.dumps(checks), on_stdout=printed.extend)
    names = ", ".join(checks)
    if result.exit_code is None:
        return None
    if result.exit_code != 0:
        cause = result.output_tail.rpartition("\n")[2] or f"exit code {result.exit_code}"
        return [f"{names}: the check failed: {cause}"]
    return list(json.loads(printed))
