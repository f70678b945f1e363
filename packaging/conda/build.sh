#!/usr/bin/env bash
# One build gives the Python package, which pip installs, and the rest, which CMake does.
set -euo pipefail

export CCACHE_COMPILERCHECK=content # The compiler is installed anew for each build.
export CMAKE_GENERATOR=Ninja SKBUILD_BUILD_DIR=build SKBUILD_INSTALL_COMPONENTS=python
CMAKE_ARGS+=" -DEOFKIT_IN_PREFIX=ON -DParquet_ROOT=$PREFIX -DHDF5_ROOT=$PREFIX -DBLA_VENDOR=Generic"
"$PYTHON" -m pip install --verbose --no-deps --no-build-isolation .

rm "$PREFIX/bin/eofkit" # The program itself starts sooner than Python's script for it.
cmake --install build --component Unspecified --prefix "$PREFIX" --strip
