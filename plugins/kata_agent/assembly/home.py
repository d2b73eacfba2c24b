"""Where an agent works, and where its config and sessions are kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kata import NotFound, Project


@dataclass(frozen=True)
class Home:
    cwd: Path
    #: What counts as inside the project.
    root: Path
    kata_dir: Path
    sessions_dir: Path

    @classmethod
    def of(cls, project: Project, cwd: Path | None = None) -> Self:
        root, kata_dir = project.work_dir.resolve(), project.kata_dir.resolve()
        return cls(cwd or root, root, kata_dir, kata_dir / "sessions")

    @classmethod
    def around(cls, folder: Path) -> Self:
        cwd = folder.resolve()
        try:
            project = Project(cwd)
        except NotFound as error:
            if error.code != "no-project":
                raise
            root = next((place for place in (cwd, *cwd.parents) if (place / ".git").exists()), cwd)
            # Making `.kata/` here would turn this folder, and every one below it, into a project.
            return cls(cwd, root, root / ".kata", root / ".kata-sessions")
        return cls.of(project, cwd)

    @property
    def mcp_file(self) -> Path:
        """A driver's worktree uses the project's own file, which is the one that the user trusted."""
        is_own_tree = (self.root / ".kata").resolve() == self.kata_dir
        folder = self.root if is_own_tree else self.kata_dir.parent
        return folder / ".mcp.json"

    def is_state(self, path: Path) -> bool:
        """Whether a resolved path is kata's own. A driver's worktree lies within `.kata/`, but is not."""
        if path.is_relative_to(self.root):
            # Letter case does not tell folders apart on macOS.
            if any(part.casefold() in (".kata", ".kata-sessions") for part in path.relative_to(self.root).parts):
                return True
            if self.root.is_relative_to(self.kata_dir):
                return False
        return Path(str(path).casefold()).is_relative_to(str(self.kata_dir).casefold())
