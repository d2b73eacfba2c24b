"""Check a plugin's hooks and settings, so that each mistake is reported with its fix."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel

from kata import hookspecs
from kata.errors import KataError, nearest
from kata.models.base import to_camel
from kata.models.parsing import Rejected, parse

HOOKS: dict[str, Callable[..., Any]] = {name: spec for name, spec in vars(hookspecs).items() if name[:5] == "kata_"}
SETTINGS_HOOK = "kata_settings_model"


@cache
def hook_arguments(hook: str) -> tuple[str, ...]:
    """What an implementation of `hook` may ask for."""
    return tuple(inspect.signature(HOOKS[hook]).parameters)


def wanted_arguments(function: Callable[..., Any], hook: str) -> list[str]:
    return [name for name in inspect.signature(function).parameters if name in hook_arguments(hook)]


def vet_hooks(plugin: object) -> dict[str, Callable[..., Any]]:
    """The plugin's implementations by hook. Raises at the first mistake."""
    if inspect.isclass(plugin):
        raise KataError("it is a class.", "Point at a module or at an instance.")
    found: dict[str, Callable[..., Any]] = {}
    for name in dir(plugin):
        if name.startswith("__") or not inspect.isroutine(function := getattr(plugin, name, None)):
            continue
        options = getattr(function, "kata_impl", None)
        if isinstance(options, dict):
            found[_vet_implementation(name, function, options)] = function
        elif name.startswith("kata_"):
            raise KataError(f"`{name}` has no decorator.", "Put `@hookimpl` (from kata) above it, or rename it.")
    if not found:
        raise KataError("it implements no hook.", "Mark a function with `@hookimpl`; `kata plugins hooks` lists them.")
    for hook, function in found.items():
        if "settings" in wanted_arguments(function, hook) and SETTINGS_HOOK not in found:
            raise KataError(f"`{hook}` asks for `settings`, but it declares none.", f"Implement `{SETTINGS_HOOK}`.")
    return found


def _vet_implementation(name: str, function: Callable[..., Any], options: Mapping[str, Any]) -> str:
    hook: str = options.get("specname") or name
    if hook not in HOOKS:
        if options.get("optionalhook"):
            return hook
        guess = nearest(hook, HOOKS) or nearest(f"kata_{hook}", HOOKS)
        raise KataError(
            f"`{hook}` is not a hook.", f"Did you mean `{guess}`?" if guess else "See `kata plugins hooks`."
        )
    if options.get("wrapper") or options.get("hookwrapper"):
        raise KataError(
            f"`{name}` is a wrapper, which could lose other plugins' results.",
            "Use `kata_adjust_proposal` to change proposals, or `tryfirst` to answer first.",
        )
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise KataError(f"`{name}` is async.", "Hooks are ordinary functions; drop `async`.")
    for argument in inspect.signature(function).parameters.values():
        is_variadic = argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        if argument.name not in hook_arguments(hook) and argument.default is argument.empty and not is_variadic:
            raise KataError(
                f"`{name}` has an unknown argument `{argument.name}`.",
                f"It may take: {', '.join(hook_arguments(hook))}.",
            )
    return hook


def vet_settings(plugin: str, model: object, given: Mapping[str, Any]) -> BaseModel | None:
    """The plugin's settings. A key may be spelt as its field is, or in camelCase."""
    fix = f"Correct `plugins.settings.{plugin}` in .kata/config.json."
    if model is None:
        if given:
            raise KataError("it takes no settings, but was given some.", fix)
        return None
    if not (inspect.isclass(model) and issubclass(model, BaseModel)):
        raise KataError(f"`{SETTINGS_HOOK}` returned {model!r:.60}.", "Return a pydantic model class.")
    keys: dict[str, str] = {}
    for name, field in model.model_fields.items():
        keys |= dict.fromkeys((to_camel(name), name, field.alias or name), field.alias or name)
    values = {}
    for key, value in given.items():
        if key not in keys and model.model_config.get("extra") != "allow":
            guess = nearest(key, keys)
            known = f"did you mean `{guess}`?" if guess else f"it has: {', '.join(map(to_camel, model.model_fields))}."
            raise KataError(f"bad settings: unknown key `{key}`; {known}", fix)
        if keys.get(key, key) in values:
            raise KataError(f"bad settings: `{key}` is given in two spellings.", fix)
        values[keys.get(key, key)] = value
    try:
        return parse(model, values)
    except Rejected as cause:
        raise KataError(f"bad settings: {cause}.", fix) from None
