"""A host's apt packages: which are missing, and installing those."""

import re
import shlex
from collections.abc import Sequence

from jetwright.plan.steps import beside
from jetwright.report import Reporter
from jetwright.targets.board.root import Root
from jetwright.targets.board.shell import Shell

_INSTALL = beside(__file__, "packages.sh")
_WOULD_UPDATE_PYTHON = 4  # an exit status of packages.sh
_LIST = r"dpkg-query -W -f '${db:Status-Abbrev} ${Package}, ${Provides}\n'"


def installed(listing: str) -> set[str]:
    """The names of installed packages, and the names that they provide."""
    rows = re.findall(r"^.i\s+(.*)$", listing, re.M)
    return {entry.split()[0] for row in rows for entry in row.split(",") if entry.strip()}


def missing(shell: Shell, wanted: Sequence[str]) -> list[str]:
    present = installed(shell.run(_LIST).text) if wanted else set()
    return [package for package in dict.fromkeys(wanted) if re.split("[=:/]", package)[0] not in present]


def install_command(packages: Sequence[str]) -> str:
    return f"sudo apt-get update && sudo apt-get install --no-install-recommends {shlex.join(packages)}"


def install(shell: Shell, root: Root, packages: Sequence[str], reporter: Reporter) -> bool:
    """Whether all were installed. If not, the user has been told why, and what an administrator must run."""
    names = ", ".join(packages)
    if not reporter.confirm(f"Install on {shell.name}: {names}?"):
        why = "there is no consent to install them (--yes gives it)"
    elif not root.available():
        why = "sudo cannot be used"
    else:
        reporter.info(f"Installing on {shell.name}: {names}")
        output = root.run(_INSTALL, "ask", *packages)
        if output.status == _WOULD_UPDATE_PYTHON:  # known only now, since it takes root to refresh apt's lists
            updates = ", ".join(output.text.splitlines())
            question = f"These need a newer revision of the same Python. Update on {shell.name}: {updates}?"
            if agreed := reporter.confirm(question):
                reporter.info(f"Updating on {shell.name}: {updates}")
            output = root.run(_INSTALL, "update" if agreed else "keep", *packages)
        if output.status == 0:
            return True
        packages = missing(shell, packages) or packages
        names = ", ".join(packages)
        why = f"apt did not install them:\n{output.stderr.strip()}"
    reporter.warn(f"{shell.name} lacks {names}, and {why}\nAn administrator can run: {install_command(packages)}")
    return False
