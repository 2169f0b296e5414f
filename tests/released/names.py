"""The public names of the package and their signatures: how they are read, and what breaks a caller."""

import ast
import functools
import importlib
import inspect
from inspect import Parameter
from pathlib import Path

from invoke.tasks import Task
from pydantic import BaseModel

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def public_names(package):
    """Each module's names, as `NAME`, `function(a, b=...)`, `Class(a)`, `Class.member` and `Class < Base`."""
    root = Path(package.__file__).parent
    paths = [path.relative_to(root.parent).with_suffix("") for path in root.rglob("*.py")]
    modules = sorted(".".join(path.parts).removesuffix(".__init__") for path in paths)
    return {name: list(_describe(importlib.import_module(name))) for name in modules if "._" not in name}


def broken_names(module_name, recorded):
    """What no longer works. A name may move, or be inherited, as long as it is found where it was."""
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        return [f"{module_name} cannot be imported: {error}"]
    return [f"{module_name}.{line}: {fault}" for line in recorded for fault in _faults(module, line)]


def _describe(module):
    names = [*_defined(ast.parse(inspect.getsource(module)).body), *getattr(module, "__all__", ())]
    for name in _public(names):
        value = getattr(module, name)
        yield name + _parameters(value)
        if inspect.isclass(value) and value.__module__ == module.__name__:
            yield from (f"{name} < {base.__name__}" for base in value.__bases__ if base is not object)
            yield from (f"{name}.{each}{_parameters(getattr(value, each, None))}" for each in _members(value))


def _public(names):
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _defined(statements):
    for node in statements:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from (each.id for each in ast.walk(node) if isinstance(each, ast.Name) and _stored(each, node))


def _stored(name, assignment):
    """Whether it is assigned to, and is not the variable of a comprehension."""
    return isinstance(name.ctx, ast.Store) and not (assignment.value and name in ast.walk(assignment.value))


@functools.cache
def _classes(module):
    return {node.name: node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ClassDef)}


def _members(cls):
    """Methods, fields, and what methods set on `self`; also those of its bases in the same package."""
    names = []
    for each in cls.__mro__:
        if each.__module__.partition(".")[0] == cls.__module__.partition(".")[0]:
            node = _classes(inspect.getmodule(each))[each.__name__]
            attributes = [one for one in ast.walk(node) if isinstance(one, ast.Attribute)]
            names += _defined(node.body)
            names += [a.attr for a in attributes if isinstance(a.ctx, ast.Store) and ast.unparse(a.value) == "self"]
    return _public(names)


def _signature(value):
    value = value.body if isinstance(value, Task) else value
    if inspect.isclass(value) and issubclass(value, BaseModel):
        value.model_rebuild()  # A model has no signature until it is first used.
    if not (inspect.isclass(value) or inspect.isroutine(value)) or getattr(value, "_is_protocol", False):
        return None
    try:
        return inspect.signature(value)
    except (TypeError, ValueError):  # It has a built-in's constructor, or is a property.
        return None


def _parameters(value):
    if not (signature := _signature(value)):
        return ""
    plain = [
        Parameter(each.name, each.kind, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def _faults(module, line):
    line, _, base = line.partition(" < ")
    path, has_parameters, parameters = line.partition("(")
    name, _, member = path.partition(".")
    if not hasattr(module, name):
        return [] if member or base else ["it is gone"]
    value = getattr(module, name)
    if base:
        return [] if base in [each.__name__ for each in value.__mro__] else ["that is no longer its base"]
    if member:
        if not hasattr(value, member) and member not in _members(value):
            return ["it is gone"]
        value = getattr(value, member, None)
    if not has_parameters:
        return ["it is now a method"] if member and inspect.isfunction(value) else []
    if not (signature := _signature(value)):
        return ["it can no longer be called"]
    old = inspect.signature(eval(f"lambda {parameters.removesuffix(')')}: None"))
    return list(_changes(old.parameters, signature.parameters))


def _changes(old, new):
    for name, was in old.items():
        if name not in new:
            yield f"{name} is gone"
        elif new[name].kind != was.kind:
            yield f"{name} is now {new[name].kind.description}"
        elif was.default is not was.empty and new[name].default is was.empty:
            yield f"{name} has lost its default"
    if [name for name in new if name in old] != [name for name in old if name in new]:
        yield "the order has changed"
    positional = [name for name, each in new.items() if each.kind in (*_POSITIONAL, Parameter.VAR_POSITIONAL)]
    for name in [name for name in new if name not in old]:
        if new[name].default is Parameter.empty and new[name].kind not in _VARIADIC:
            yield f"the new {name} has no default"
        if name in positional and old.keys() & positional[positional.index(name) :]:
            yield f"the new {name} does not come last"
