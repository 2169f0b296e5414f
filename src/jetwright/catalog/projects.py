"""Projects: configs/releases/<name>.toml and recipes/<name>/, from every folder that has them."""

# ruff: noqa: RUF012 (pydantic copies defaults)

from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.version import Version

from jetwright.catalog.fields import Model, satisfies
from jetwright.catalog.models import Constraint, Edit, ExtraSource, Project, Release, Source
from jetwright.catalog.tables import Table, merge, read_catalog_file, validate
from jetwright.errors import RequestError, unknown_name


class _Edits(Model):
    edits: list[Edit] = []


class _Constraints(Model):
    constraints: list[Constraint] = []


def load_projects(roots: list[Path]) -> dict[str, Project]:
    projects: dict[str, Project] = {}
    files: dict[str, Path] = {}
    for root in roots:
        for path in sorted(root.glob("configs/releases/[!.]*.toml")):
            name = path.stem.lower()
            projects[name] = _read(path, root, projects.get(name))
            files[name] = path
        for folder in sorted(root.glob("recipes/[!._]*/")):
            name = folder.name.lower()
            if name in projects:
                projects[name] = _with_recipe(projects[name], folder)
            elif (folder / "recipe.py").is_file():
                missing = root / "configs" / "releases" / f"{name}.toml"
                raise RequestError(f"The recipe in {folder} has no releases.", f"List them in {missing}.")
    for name, project in projects.items():
        _check(project, projects, files[name])
    shared = shared_constraints(roots)
    return {name: _complete(project, projects, shared) for name, project in projects.items()}


def shared_constraints(roots: Iterable[Path]) -> list[Constraint]:
    found = [path for root in roots for path in root.glob("configs/constraints.toml")]
    return [row for path in found for row in validate(_Constraints, read_catalog_file(path), [path]).constraints]


def needed_projects(names: Iterable[str], projects: Mapping[str, Project]) -> set[str]:
    """All projects that these may need, directly or indirectly, in any release and with any option."""
    reached: set[str] = set()
    waiting = set(names)
    while waiting:
        waiting = {name for other in waiting & projects.keys() for name in _needed(projects[other])} - reached
        reached |= waiting
    return reached


def with_shared_sources(project: Project, release: Release) -> Release:
    own = [_filled(source, release) if source.kind == "pypi" else source for source in release.sources]
    return release.model_copy(update={"sources": [*own, *(s for s in _shared(project, release) if s not in own)]})


def _shared(project: Project, release: Release) -> list[Source]:
    return [_filled(each, release) for each in project.sources if satisfies(release.version, each.when.version or "")]


def extra_for(extra: ExtraSource, release: Release) -> ExtraSource:
    """Returns the extra source with {version} filled in."""
    update = {
        key: text.replace("{version}", release.version)
        for key in ("destination", "subfolder")
        if (text := getattr(extra, key))
    }
    return extra.model_copy(update={**update, "source": _filled(extra.source, release)})


def _filled(source: Source, release: Release) -> Source:
    texts = {
        key: release.commit if value == "{commit}" else value.replace("{version}", release.version)
        for key, value in source
        if isinstance(value, str)
    }
    return source.model_copy(update=texts)


def _read(path: Path, root: Path, base: Project | None) -> Project:
    """A later file adds rows to those of an earlier one, and overrides keys of a release that both list."""
    name = path.stem.lower()
    table: Table = {"name": name, "folder": root / "recipes" / path.stem, "title": name, "releases": []}
    layer = validate(Project, merge(table, read_catalog_file(path)), [path])
    releases = [release.model_copy(update=_rooted(release, root)) for release in layer.releases]
    layer = layer.model_copy(update={"releases": releases, **_rooted(layer, root), **_rooted_extras(layer, root)})
    if base is None:
        return layer
    known = {release.version: release for release in base.releases}
    for version, release in known.items():
        if release.sources:  # The later file's sources also come before those of a single release.
            known[version] = release.model_copy(update={"sources": [*_shared(layer, release), *release.sources]})
    for release in layer.releases:
        given = {key: getattr(release, key) for key in release.model_fields_set}
        known[release.version] = known.get(release.version, release).model_copy(update=given)
    update = {key: getattr(layer, key) for key in layer.model_fields_set - {"folder", "title"}}
    for rows in (
        "pins",
        "conflicts",
        "preferences",
        "evidence",
        "notes",
        "edits",
        "extra_sources",
        "download_lists",
        "submodules",
        "required_files",
        "constraints",
    ):
        update[rows] = [*getattr(base, rows), *getattr(layer, rows)]
    update["sources"] = [*layer.sources, *base.sources]
    update["options"] = base.options | layer.options
    update["releases"] = list(known.values())
    return base.model_copy(update=update)


def _rooted(entry: Project | Release, root: Path) -> Table:
    """Its sources, with local paths resolved relative to the folder that contains configs/."""
    sources = [rooted_source(source, root) for source in entry.sources]
    return {"sources": sources} if sources else {}


def rooted_source(source: Source, root: Path) -> Source:
    path = {"path": str(root / Path(source.path).expanduser())} if source.kind == "local" else {}
    return source.model_copy(update={**path, **_rooted_extras(source, root)})


def _rooted_extras(entry: Project | Source, root: Path) -> Table:
    extras = [extra.model_copy(update={"source": rooted_source(extra.source, root)}) for extra in entry.extra_sources]
    return {"extra_sources": extras} if extras else {}


def _with_recipe(project: Project, folder: Path) -> Project:
    update: Table = {"folder": folder} if (folder / "recipe.py").is_file() else {}
    if (path := folder / "edits.toml").is_file():
        edits = [*project.edits, *validate(_Edits, read_catalog_file(path), [path]).edits]
        update["edits"] = list({edit.name: edit for edit in edits}.values())
    return project.model_copy(update=update)


def _needed(project: Project) -> Iterable[str]:
    yield from filter(None, [project.cut_from])
    yield from (name for option in project.options.values() for name in option.needs)
    yield from (name for release in project.releases for name in release.needs)


def _check(project: Project, projects: dict[str, Project], path: Path) -> None:
    if not project.releases and not project.cut_from:
        raise RequestError(f"{path}: releases: at least one is required.", 'Add [[releases]] with version = "1.0.0".')
    if not project.keep_git and any(row.tags_in for row in project.submodules):
        raise RequestError(f"{path}: submodules: tags cannot be used without the .git folder.", "Add keep_git = true.")
    for name in set(_needed(project)) - projects.keys():
        raise RequestError(f"{path}: needs: there is no project {name!r}.", unknown_name("project", name, projects).fix)
    if project.name in needed_projects([project.name], projects):
        raise RequestError(
            f"{path}: needs: {project.name} depends on itself.", "Remove one of the needs to break the cycle."
        )


def _complete(project: Project, projects: dict[str, Project], shared: list[Constraint]) -> Project:
    releases = [with_shared_sources(project, release) for release in project.releases]
    options = project.options
    if project.cut_from:
        whole = projects[project.cut_from]
        releases = [Release(version=r.version, python=r.python, needs={whole.name: r.version}) for r in whole.releases]
        options = whole.options | options
    releases.sort(key=lambda release: Version(release.version))
    constraints = [*shared, *project.constraints]
    return project.model_copy(update={"releases": releases, "options": options, "constraints": constraints})
