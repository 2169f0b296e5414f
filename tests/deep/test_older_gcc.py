"""CUDA 12.4 needs gcc 13, but Debian 13's libraries are built with gcc 14."""

import pytest


@pytest.mark.usefixtures("docker")
def test_a_program_is_linked_against_the_systems_libstdcxx(project):
    # gcc 14 added this function, and Debian's libprotobuf calls it.
    (project.source / "main.cpp").write_text(
        'extern "C" void __cxa_call_terminate(void*);\n'
        "int main(int n, char**) { if (n > 1) __cxa_call_terminate(0); }\n"
    )
    project.edit("recipes/tiny/recipe.py", "'ninja -j", "'$CXX ../main.cpp && ./a.out && ninja -j")
    done = project.run("build.tiny", "--platform=debian-13-cuda", "--board=orin-nx", "--toolchain=native")
    assert "toolchain g++-13" in done.stderr and project.wheels()
