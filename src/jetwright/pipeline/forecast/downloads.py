"""What the builds of a forecast download, roughly how much, and from which hosts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from jetwright import paths
from jetwright.catalog.fields import Model
from jetwright.catalog.load import Catalog
from jetwright.catalog.models import Platform, PythonSource, Source
from jetwright.catalog.tables import read_catalog_file, validate
from jetwright.network import Network
from jetwright.pipeline.forecast import Forecast, has_source
from jetwright.pipeline.options import Options
from jetwright.plan.plan import Plan
from jetwright.sources.python import has_python
from jetwright.targets.base import Needs, Target
from jetwright.targets.board.packages import missing
from jetwright.targets.board.target import HostTarget
from jetwright.targets.container.target import ContainerTarget

_PYTHONS = {"standalone": "https://github.com/astral-sh/", "conda": "https://conda.anaconda.org/conda-forge/"}
_PYPI = ("https://pypi.org/simple/", "https://files.pythonhosted.org/")
_UBUNTU = ("http://ports.ubuntu.com/ubuntu-ports/", "http://archive.ubuntu.com/ubuntu/")


class _Sizes(Model):
    source: int
    python: int
    requirements: int
    system: int
    cuda: int
    cudnn: int
    tensorrt: int
    sources: dict[str, int]


@dataclass(frozen=True)
class Download:
    what: str
    megabytes: int
    hosts: tuple[str, ...]


def downloads(forecast: Forecast, catalog: Catalog, target: Target, options: Options) -> list[Download]:
    """Only what is not here yet. A board is asked which packages it has."""
    path = paths.data_root() / "configs/sizes.toml"
    lister = _Lister(validate(_Sizes, read_catalog_file(path), [path]), Network(catalog.settings.network), target)
    found = (each for item in forecast.to_build for each in lister.of(item.plan, options))
    return list({each.what: each for each in found}.values())


@dataclass(frozen=True)
class _Lister:
    sizes: _Sizes
    network: Network
    target: Target

    def of(self, plan: Plan, options: Options) -> Iterator[Download]:
        build, sizes = plan.build, self.sizes
        if build.source and not has_source(build, build.source):
            sources = [build.source, *(extra.source for extra in build.extra_sources)]
            size = sizes.sources.get(build.project.name, sizes.source)
            yield self._download(f"the source of {build.project.title}", size, *map(self._source_urls, sources))
        if build.python.sources and not has_python(build.python, build.platform):
            yield self._download(f"Python {build.python.version}", sizes.python, [_python_url(build.python.sources[0])])
        yield self._download("pip packages", sizes.requirements, self._indexes)
        if build.platform.cudnn and set(build.platform.cudnn.requirements) & set(plan.requirements):
            yield self._download("cuDNN", sizes.cudnn, self._indexes)
        yield from self._system(plan, options)

    def _system(self, plan: Plan, options: Options) -> Iterator[Download]:
        platform, target, lacking = plan.build.platform, self.target, list(plan.packages)
        urls = [self._archive(platform), *(each.url for each in platform.repositories)]
        if isinstance(target, HostTarget):
            lacking = missing(target.shell, lacking)
        elif isinstance(target, ContainerTarget):
            whole = plan.needs_whole_toolkit(target.image_settings)
            if target.has_image(
                Needs(platform, plan.packages, plan.build.compiler, options.toolchain, whole_toolkit=whole)
            ):
                return
            urls += [*(each.url for each in platform.native_repositories), *_UBUNTU[1:] * (platform.os == "ubuntu")]
            urls += [
                f"https://{self.network.mirrored_image(str(platform.base_image))}"
            ] * self.network.settings.registry
            if repository := target.image_settings.repository:
                urls.insert(0, f"https://{repository}")
        if lacking:
            yield self._download("system packages", self.sizes.system, urls)
        parts = {"CUDA": platform.cuda, "cuDNN": platform.cudnn, "TensorRT": platform.tensorrt}
        for name, part in parts.items():
            if part and set(part.packages) & set(lacking):
                yield self._download(name, getattr(self.sizes, name.lower()), urls)

    def _archive(self, platform: Platform) -> str:
        return _UBUNTU[0] if platform.os == "ubuntu" else self._debian

    @property
    def _debian(self) -> str:
        return self.network.debian_mirror or "http://deb.debian.org/debian"

    @property
    def _indexes(self) -> list[str]:
        env = self.network.environment("")
        first = env.get("PIP_INDEX_URL", _PYPI[0])
        return [*(_PYPI if _host(first) == "pypi.org" else [first]), *env.get("PIP_EXTRA_INDEX_URL", "").split()]

    def _source_urls(self, source: Source) -> list[str]:
        if source.kind == "local":
            return []
        return self._indexes if source.kind == "pypi" else [self._debian if source.kind == "debian" else source.url]

    def _download(self, what: str, megabytes: int, *urls: Iterable[str]) -> Download:
        hosts = (_host(self.network.mirrored(url)) for group in urls for url in group)
        return Download(what, megabytes, tuple(dict.fromkeys(filter(None, hosts))))


def _python_url(source: PythonSource) -> str:
    return source.url if source.kind == "archive" else _PYTHONS[source.kind]


def _host(url: str) -> str:
    """git also takes user@host:path."""
    return urlsplit(url if "://" in url else f"ssh://{url.partition(':')[0]}").hostname or ""
