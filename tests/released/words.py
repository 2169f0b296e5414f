"""The words that users type and scripts read. Each reader gives groups of words, and no group may lose one."""

from jetwright import errors
from jetwright.catalog.load import shipped_catalog
from jetwright.catalog.models import Board, Edit, Platform, Project, Pythons
from jetwright.catalog.settings import Settings
from jetwright.cli.support import INTERRUPTED
from jetwright.store.index.ledger import Ledger
from jetwright.store.manifest import Manifest
from jetwright.verify.audit.profile import Profile

_FILES = (Settings, Board, Platform, Project, Pythons, Edit, Profile, Manifest, Ledger)
# Objects whose keys are data, such as the names of variables and files.
_MAPS = {"env", "switches", "files", "indexes"}


def lost(recorded, current):
    return [
        f"{group}: {word}" for group, words in recorded.items() for word in words if word not in current.get(group, ())
    ]


def tasks(collection):
    """Each task's flags: `--switch`, `--value=`, `--repeatable=...`, and `1:--positional`."""
    return {context.name: list(_flags(context)) for context in sorted(collection.to_contexts(), key=lambda c: c.name)}


def _flags(context):
    for flag, argument in context.flags.items():
        yield flag + {bool: "", list: "=..."}.get(argument.kind, "=")
    yield from context.inverse_flags
    yield from (f"{number}:{argument.name}" for number, argument in enumerate(context.positional_args, 1))


def exit_codes():
    classes = (errors.JetwrightError, errors.BuildError, errors.RequestError, errors.TargetError)
    return {each.__name__: [each.exit_code] for each in classes} | {"interrupted": [INTERRUPTED]}


def catalog_names():
    """Each name and alias, with the entry that it selects."""
    catalog = shipped_catalog()
    projects = catalog.projects.values()
    platforms = [[each.name, *each.aliases, *(f"r{n}" for n in each.l4t)] for each in catalog.platforms.values()]
    names = {
        "platform": [name for each in platforms for name in each],
        "board": [name for each in catalog.boards.values() for name in (each.name, *each.aliases)],
        "project": [name for each in projects for name in (each.name, each.distribution) if name],
    }
    return {
        **{kind: sorted({f"{n}={getattr(catalog, kind)(n).name}" for n in names[kind]}) for kind in names},
        "target": list(catalog.settings.targets),
        "option": [f"{each.name}:{option}" for each in projects for option in each.options],
    }


def file_keys():
    """The keys of settings, catalog files and stored records, with the values of those that take a fixed choice."""
    schemas = {model.__name__: model.model_json_schema() for model in _FILES}
    stops = set(schemas)
    return {name: sorted(set(_schema_keys(each, each.get("$defs", {}), "", stops))) for name, each in schemas.items()}


def _schema_keys(schema, definitions, path, stops):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in stops:
            yield from _schema_keys(definitions[name], definitions, path, stops | {name})
        return
    for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{path}={value}"
    for key, inner in schema.get("properties", {}).items():
        yield (longer := f"{path}.{key}".lstrip("."))
        yield from _schema_keys(inner, definitions, longer, stops)
    inners = [
        schema.get("items"),
        schema.get("additionalProperties"),
        *schema.get("anyOf", ()),
        *schema.get("oneOf", ()),
    ]
    for inner in inners:
        if isinstance(inner, dict):
            yield from _schema_keys(inner, definitions, path, stops)


def json_keys(documents):
    return {name: sorted(set(_document_keys(document, ""))) for name, document in documents.items()}


def _document_keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _document_keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield (longer := f"{path}.{key}".lstrip("."))
            if key not in _MAPS:
                yield from _document_keys(inner, longer)
