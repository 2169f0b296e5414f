"""The programs that Jetwright brings to a target: configs/tools.toml."""

from typing import Literal

from pydantic import Field

from jetwright.catalog.fields import Model, VersionText


class Download(Model):
    url: str
    sha256: str


class DebianBuild(Model):
    suite: str
    version: VersionText = Field(description="The upstream version that the package must hold.")
    libraries: list[str] = Field(description="The packages of all that it loads, the C library included.")


class Ccache(Model):
    debian: DebianBuild | None = None
    static: dict[str, Download] = Field(default={}, description="Processor to an archive that holds the program.")


class Tools(Model):
    format: Literal[1] = 1
    ccache: Ccache = Ccache()
