"""A stand-in for the servers that Paddle's code comes from: its repository, its submodules' and its downloads."""

import hashlib
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

from jetwright.catalog.fields import satisfies
from tests.standins.repositories import GIT_ENV, commit, file_server, git, write_archive

# Each submodule's tags, oldest first. Paddle records the first, and its build checks out the last.
SUBMODULES = {"protobuf": ["v21.12"], "gloo": ["v0.0.3"], "openblas": ["v0.3.7", "v0.3.28"], "openvino": ["2024.5.0"]}
DOWNLOADS = {
    "LAPACK": ("lapack_lnx_v3.10.0.20210628.tar.gz", "liblapack.so.3"),
    "MESSAGES": ("externalErrorMsg_20210928.tar.gz", "externalErrorMsg.pb"),
}


class PaddleUpstream:
    def __init__(self, folder, version):
        self.folder, self.version, self.port, self.md5 = folder, version, 0, {}

    @contextmanager
    def online(self):
        """Only within this can anything be cloned or downloaded."""
        away = self.folder.with_name(f"{self.folder.name} (offline)")
        with mock.patch.dict(os.environ, GIT_ENV), file_server(self.folder, self.port) as self.port:
            if away.exists():
                away.rename(self.folder)
            else:
                self._publish()
            try:
                yield self
            finally:
                self.folder.rename(away)

    def serving(self, build):
        """The build with these servers and their files' hashes in place of the real ones. All else is the catalog's."""
        extras = []
        for extra in build.project.extra_sources:
            name = extra.source.url.rpartition("/")[2]
            here = {"url": f"http://127.0.0.1:{self.port}/{name}", "md5": self.md5[name], "sha256": None}
            extras.append(extra.model_copy(update={"source": extra.source.model_copy(update=here)}))
        source = build.source.model_copy(update={"url": (self.folder / "Paddle").as_uri()})
        return replace(build, sources=(source,), project=build.project.model_copy(update={"extra_sources": extras}))

    def _publish(self):
        top = shutil.copytree(Path(__file__).with_name("paddle"), self.folder / "Paddle")
        downloads = f"set(DOWNLOADS http://127.0.0.1:{self.port})\n"
        for key, (name, member) in DOWNLOADS.items():
            self.md5[name] = hashlib.md5(write_archive(self.folder / name, {member: "a stand-in"})).hexdigest()
            downloads += f"set({key}_MD5 {self.md5[name]})\n"
        lazy = top / "cmake/experiments/cuda_module_loading_lazy.cmake"
        if satisfies(self.version, "<2.3"):
            lazy.unlink()
        if satisfies(self.version, ">=2.6"):
            lazy.write_text("if(NOT WITH_NVCC_LAZY)\n  return()\nendif()\n" + lazy.read_text())
            git(top, "init")
            for name, tags in SUBMODULES.items():
                self._add_submodule(top, name, tags)
        else:  # These releases have no such switch.
            lists = top / "CMakeLists.txt"
            lists.write_text(lists.read_text().replace('option(WITH_NVCC_LAZY "" ON)\n', ""))
        commit(top, {"cmake/downloads.cmake": downloads}, f"v{self.version}")

    def _add_submodule(self, top, name, tags):
        for tag in tags:
            for old in (self.folder / name).glob("only-in-*"):
                old.unlink()
            commit(self.folder / name, {"version": tag, f"only-in-{tag}": ""}, tag)
        commit(self.folder / name, {"version": "unreleased"})
        git(top, "submodule", "add", (self.folder / name).as_uri(), f"third_party/{name}")
        git(top / "third_party" / name, "checkout", tags[0])
