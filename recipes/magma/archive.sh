# shellcheck shell=bash
# MAGMA's own install target would first compile the sparse library and hundreds of testers.
rm -rf stage "$WORK"/out/*
mkdir -p stage/magma/{lib,include} "$WORK/out"
# The build's own headers go last: the source may hold an older magma_config.h.
cp ../include/*.h stage/magma/include/
[[ ! -d include ]] || find include -maxdepth 1 -name '*.h' -exec cp {} stage/magma/include/ \;
find lib -maxdepth 1 -name 'libmagma.so*' -exec cp -P {} stage/magma/lib/ \;
cp ../COPYRIGHT stage/magma/
# The same objects again, for a library that links MAGMA in.
find CMakeFiles/magma.dir -name '*.o' -print0 | sort -z | xargs -0 ar qcsD stage/magma/lib/libmagma.a
tar --sort=name --owner=0 --group=0 -C stage -czf "$WORK/out/$ARCHIVE" magma
rm -rf stage
