#!/usr/bin/env bash
# Writes build/build.ninja and build/greeting.h, leaving the header alone if it is the same.
set -euo pipefail
mkdir -p build
cd build
printf '#define GREETING R"text(%s)text"\n' "$GREETING" >greeting.new
cmp -s greeting.new greeting.h || mv greeting.new greeting.h
include=$(python -S -c 'import sysconfig; print(sysconfig.get_paths()["include"])')
cat >build.ninja <<NINJA
rule cxx
  command = bash ../before.sh \$out && $CXX -O2 -fPIC -I. \$flags -DBALLAST=$BALLAST -MD -MF \$out.d -c \$in -o \$out
  depfile = \$out.d
  deps = gcc
  description = Compiling \$out
rule link
  command = $CXX -shared \$in -o \$out ${LINK:-}
  description = Linking \$out
build part1.o: cxx ../part1.cpp
build part2.o: cxx ../part2.cpp
build module.o: cxx ../module.cpp || part1.o part2.o
  flags = -I'$include'
build tiny.so: link part1.o part2.o module.o
NINJA
