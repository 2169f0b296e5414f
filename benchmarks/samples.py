"""Compiles files of a finished ninja build again, in its own image, natively or emulated."""

import json
import os
import subprocess

from jetwright.catalog.load import load_catalog
from jetwright.report import Reporter
from jetwright.run.state import recorded_system
from jetwright.targets.choose import open_target

EMULATE = "cp -r --remove-destination /opt/jetwright/emulated/usr /"


def ninja_log(tree):
    """The seconds that ninja last spent on each object."""
    rows = (line.split("\t") for line in (tree / ".ninja_log").read_text().splitlines()[1:])
    return {name: (int(end) - int(start)) / 1000 for start, end, _, name, _ in rows if name.endswith(".o")}


def compile_commands(tree):
    """The command for each object, without its -o."""
    entries = sorted(json.loads((tree / "compile_commands.json").read_text()), key=lambda entry: entry["output"])
    named = {entry["output"].removeprefix("/jetwright/work/src/build/"): entry["command"] for entry in entries}
    return {name: command.replace(f" -o {name}", "") for name, command in named.items()}


def in_image(bench, work, script, stdin=""):
    os.environ["JETWRIGHT_CONFIG"] = str(bench.folder / "jetwright.toml")
    return in_folder(work.name, script, stdin)


def in_folder(name, script, stdin=""):
    """Runs a script as root in a work folder, in the image of its build."""
    target = open_target(load_catalog(), Reporter(), "docker")
    workspace = target.workspace(name)
    system = recorded_system(workspace)
    argv = [*target.run_argv(workspace.path, system), "--interactive", "--user=0", system.image, "bash", "-c", script]
    return subprocess.check_output(argv, input=stdin, text=True, env=os.environ | target.environment())


def compile_again(bench, work, commands, folder, before="true"):
    """CPU seconds for each, with nothing between the shell and the compiler. The objects go to `folder`.

    An interrupted call goes on where it was.
    """
    (work / folder).mkdir(parents=True, exist_ok=True)
    notes = [work / folder / f"{number}.time" for number in range(len(commands))]
    lines = [
        f"{{ time {command.replace('/jetwright/work/toolchain/', '')} -w -o {name}.o; }} 2>{name}.part"
        f" && mv {name}.part {name}.time"
        for number, command in enumerate(commands)
        if not notes[number].exists()
        for name in [f"/jetwright/work/{folder}/{number}"]
    ]
    script = f"{before} && cd src/build && TIMEFORMAT='%U %S' xargs -rd '\\n' -n 1 -P {os.cpu_count()} bash -c"
    in_image(bench, work, script, "\n".join(lines))
    return [sum(map(float, note.read_text().split()[-2:])) for note in notes]
