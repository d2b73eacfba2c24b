"""Note what a proposed change is based on, so that applying it can't overwrite a later edit."""

from kata import MethodChange, Store, hookimpl
from kata_plugins.improve.edits import basis_of


@hookimpl
def kata_change_basis(change: MethodChange, store: Store) -> dict[str, str]:
    return basis_of(store, change)
