"""Show a gap with the earlier ones that are worded like it."""

from kata import Model, PlacedGap, Project


class SimilarGap(Model):
    """An earlier gap that may be the same problem."""

    id: str
    description: str


class RecordedGap(PlacedGap):
    """A gap, with up to three earlier ones that are worded like it."""

    similar: list[SimilarGap]

    @property
    def advice(self) -> str:
        """Lines that list the similar gaps, to add to a reply. Empty if there are none."""
        lines = [f"\n  {one.id[:8]}  {' '.join(one.description[:200].split())}" for one in self.similar]
        return "".join(["\nSimilar gaps:", *lines]) if lines else ""


def with_similar(project: Project, gap: PlacedGap) -> RecordedGap:
    """Return the gap with the project's others that are most like it in wording, resolved ones included."""
    [found] = project.gaps.index().similar([gap])
    similar = [SimilarGap(id=one.id or "", description=one.description[:1000]) for one in found]
    return RecordedGap(**dict(gap), similar=similar)
