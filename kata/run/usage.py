"""`project.usage`: record tokens and cost."""

from kata.models.base import new_id, now
from kata.models.usage import Usage
from kata.run.editor import edit_run
from kata.workspace import ProjectAPI


class UsageLog(ProjectAPI):
    """What runs have spent."""

    def record(
        self,
        run: str,
        *,
        input_tokens: int,
        output_tokens: int,
        cost: float | None = None,
        stage: str | None = None,
        flavor: str | None = None,
        step: str | None = None,
        id: str | None = None,
    ) -> Usage:
        """Add to what a run has spent. With `flavor` or `step`, it counts toward that step too.

        `id` is a UUID to store it by.
        """
        with edit_run(self._workspace, run) as editor:
            ref = editor.step_ref(stage, flavor, step) if flavor or step else None
            usage = Usage.build(
                id=id or new_id(),
                stage_category=editor.stage(stage).category,
                flavor=ref.flavor.name if ref else None,
                step_number=ref.index + 1 if ref else None,
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cost=cost,
                recorded_at=now(),
            )
            editor.change.append(editor.folder.usage_log, usage)
        return usage
