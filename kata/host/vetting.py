"""Check a plugin's hooks and settings, so that each mistake is reported with its fix."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import pluggy
from pydantic import BaseModel

import kata.hookspecs
from kata.errors import KataError, nearest
from kata.models.base import to_camel
from kata.models.parsing import Rejected, parse

Function = Callable[..., Any]
#: The specs of the core's hooks, by name.
HOOKS: dict[str, Function] = {name: spec for name, spec in vars(kata.hookspecs).items() if name.startswith("kata_")}
SETTINGS_HOOK = "kata_settings_model"
ADD_HOOKS = "kata_addhooks"
#: These are called before a plugin's settings are known.
_STORE_HOOKS = ("kata_after_write", "kata_before_use", "kata_find_tree", "kata_locate", "kata_migrate_run")
_EARLY_HOOKS = (SETTINGS_HOOK, ADD_HOOKS, "kata_config_sections", *_STORE_HOOKS)


def hook_arguments(spec: Function) -> list[str]:
    """Return the arguments that an implementation of this spec may ask for."""
    names = [name for name in inspect.signature(spec).parameters if name != "self"]
    if spec.__name__ in _EARLY_HOOKS:
        return names
    return list(dict.fromkeys([*names, "settings", "config", "project"]))


def with_wanted(function: Function, arguments: Mapping[str, object]) -> object:
    """Call a function with only those of the arguments that it names."""
    return function(**{name: arguments[name] for name in inspect.signature(function).parameters if name in arguments})


def marked_functions(plugin: object) -> dict[str, list[Function]]:
    """Return the plugin's implementations by hook. Raise at the first one that kata could not call."""
    if inspect.isclass(plugin):
        raise KataError("it is a class.", "Point at a module or at an instance.")
    found: dict[str, list[Function]] = {}
    for name in dir(plugin):
        if name.startswith("__") or not inspect.isroutine(function := getattr(plugin, name, None)):
            continue
        options = getattr(function, "kata_impl", None)
        if not isinstance(options, dict):
            if name.startswith("kata_") and not hasattr(function, "kata_spec"):
                raise KataError(f"`{name}` has no decorator.", "Put `@hookimpl` (from kata) above it, or rename it.")
            continue
        if options.get("wrapper") or options.get("hookwrapper"):
            raise KataError(
                f"`{name}` is a wrapper, which could lose other plugins' results.",
                "Use `kata_adjust_proposal` to change proposals, or `tryfirst` to answer first.",
            )
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise KataError(f"`{name}` is async.", "Hooks are ordinary functions; drop `async`.")
        found.setdefault(options.get("specname") or name, []).append(function)
    if not found:
        raise KataError("it implements no hook.", "Mark a function with `@hookimpl`; `kata plugins hooks` lists them.")
    return found


def declared_specs(adders: list[Function], taken: Mapping[str, Function]) -> dict[str, Function]:
    """Call a plugin's `kata_addhooks`, and return the specs that it adds."""
    manager = pluggy.PluginManager("kata")
    for add in adders:
        with_wanted(add, {"pluginmanager": manager})
    specs = {name: caller.spec.function for name, caller in vars(manager.hook).items() if caller.spec}
    for name, spec in specs.items():
        if taken.get(name, spec) is not spec or not name.startswith("kata_"):
            raise KataError(f"it can't declare `{name}`.", "Give the hook an unused name that starts with `kata_`.")
    return specs


def vet_arguments(functions: Mapping[str, list[Function]], specs: Mapping[str, Function]) -> None:
    """Refuse an implementation of one of `specs` that needs an argument which it would not be given."""
    for hook in sorted(functions.keys() & specs.keys()):
        allowed = hook_arguments(specs[hook])
        for function in functions[hook]:
            for name, argument in inspect.signature(function).parameters.items():
                is_variadic = argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
                if name not in allowed and argument.default is argument.empty and not is_variadic:
                    hint = f"It may take: {', '.join(allowed)}."
                    raise KataError(f"`{hook}` has an unknown argument `{name}`.", hint)
                if name == "settings" and SETTINGS_HOOK not in functions:
                    hint = f"Implement `{SETTINGS_HOOK}`."
                    raise KataError(f"`{hook}` asks for `settings`, but it declares none.", hint)


def vet_settings(plugin: str, model: object, given: Mapping[str, Any]) -> BaseModel | None:
    """Return the plugin's settings. A key may be spelt as its field is, or in camelCase."""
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
