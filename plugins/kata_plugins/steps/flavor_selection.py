"""Choose a stage's flavor: the kata's hints, else the configured default, else the first by name."""

from kata import SelectionContext, hookimpl, warn


@hookimpl
def kata_select_flavors(context: SelectionContext) -> list[str] | None:
    available = sorted(flavor.name for flavor in context.available)
    default = context.default
    for wanted in (context.hint.recommended if context.hint else [], [default] if default else []):
        for missing in (name for name in wanted if name not in available):
            warn(f"The {context.stage} stage should use flavor '{missing}', which is not defined.")
        if found := [name for name in wanted if name in available]:
            return found
    return available[:1] or None
