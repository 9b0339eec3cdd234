# shellcheck shell=bash
# Sourced by the other scripts. Installs what is missing, says so on standard error, and builds.
#
#   GRAPHFIT_TORCH        a folder with LibTorch's include/ and lib/
#   GRAPHFIT_CACHE        where downloads live (default ~/.cache/graphfit); it outlasts a clone
#   GRAPHFIT_BUILD_DIR    default build/
#   GRAPHFIT_CMAKE_ARGS   further CMake arguments, such as -DGRAPHFIT_CUDA=OFF

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${GRAPHFIT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/graphfit}
build_dir=${GRAPHFIT_BUILD_DIR:-$root/build}
torch_version=2.11.0
arrow_version=27.0.0

say() { echo "graphfit: $*" >&2; }
die() { say "$@"; exit 1; }
has() { command -v "$1" >/dev/null; }
has_header() { echo "#if !__has_include(<$1>)"$'\n#error\n#endif' | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1; }
# version_at_least HAVE WANT
version_at_least() { [[ $(printf '%s\n' "$2" "$1" | sort -V | head -n 1) == "$2" ]]; }

# Looks for the things themselves, not for packages, so that any way of installing them counts.
missing_packages() {
  has "${CXX:-c++}" || echo g++
  has ninja || echo ninja-build
  has xz || echo xz-utils
  has ccache || echo ccache
  [[ ${GRAPHFIT_CMAKE_ARGS:-} == *GRAPHFIT_MPI=OFF* ]] || has mpicxx || printf '%s\n' libopenmpi-dev openmpi-bin
  python3 -c 'import ensurepip' 2>/dev/null || echo python3-venv
  python3 -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
    echo python3-dev
  # Its header comes with every Boost package, so only the library shows whether it is there.
  echo 'int main() {}' | "${CXX:-c++}" -x c++ - -lboost_context -o /dev/null 2>/dev/null || echo libboost-context-dev
  local header package
  while read -r header package; do
    has_header "$header" || echo "$package"
  done <<'LIST'
archive.h libarchive-dev
benchmark/benchmark.h libbenchmark-dev
boost/graph/graph_traits.hpp libboost-graph-dev
CLI/CLI.hpp libcli11-dev
curl/curl.h libcurl4-openssl-dev
expat.h libexpat1-dev
fmt/format.h libfmt-dev
gmock/gmock.h libgmock-dev
gtest/gtest.h libgtest-dev
hwy/highway.h libhwy-dev
libxml2/libxml/HTMLparser.h libxml2-dev
nlohmann/json.hpp nlohmann-json3-dev
sentencepiece_processor.h libsentencepiece-dev
sqlite3.h libsqlite3-dev
unicode/ucsdet.h libicu-dev
utf8proc.h libutf8proc-dev
xxhash.h libxxhash-dev
yaml-cpp/yaml.h libyaml-cpp-dev
zlib.h zlib1g-dev
LIST
}

install_packages() {
  local missing
  mapfile -t missing < <(missing_packages)
  ((${#missing[@]})) || return 0
  if has apt-get && ((EUID == 0)); then
    say "installing ${missing[*]}"
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
  elif [[ ${missing[*]} =~ ^(ccache\ ?)?(libopenmpi-dev\ openmpi-bin)?$ ]]; then
    return 0 # one only makes rebuilds quicker, and the others are for several ranks
  elif has apt-get; then
    die "some packages are missing. Install them, then try again:"$'\n'"  sudo apt-get install ${missing[*]}"
  else
    die "install your system's equivalents of these Debian packages, then try again: ${missing[*]}"
  fi
}

# Before the long download, since an old system would only fail after it.
check_versions() {
  "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 <<'SOURCE' ||
#include <hwy/highway.h>
#if HWY_MAJOR < 1 || (!defined(__clang__) && __GNUC__ < 12)
#error
#endif
SOURCE
    die "g++ 12 and Highway 1.0 or newer are needed, as in Debian 12 and Ubuntu 24.04. Install those, and name the compiler in CXX."
}

# pip_install ENVIRONMENT PIP_ARGUMENTS...
pip_install() {
  local environment=$cache/$1
  shift
  [[ -x $environment/bin/pip ]] || python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
}

# install_tool NAME VERSION: a pinned tool from its makers' wheel, in $cache/tools/bin.
install_tool() {
  local stamp=$cache/tools/$1-$2.installed
  [[ -e $stamp ]] && return
  say "installing $1 $2 into $cache/tools"
  pip_install tools "$1==$2"
  rm -f "$cache/tools/$1"-[0-9]*.installed
  touch "$stamp"
}

# Sets $cmake. Before 3.25.2, CMake cannot ask nvcc for C++20.
find_cmake() {
  if has cmake && version_at_least "$(cmake --version | awk 'NR == 1 {print $3}')" 3.25.2; then
    cmake=$(command -v cmake)
  else
    install_tool cmake 3.31.10
    cmake=$cache/tools/bin/cmake
  fi
}

# torch_of PYTHON: prints the folder and then the version of its torch, without the seconds that an import takes.
torch_of() {
  "$1" -c 'import importlib.metadata as m, importlib.util as u
print(u.find_spec("torch").submodule_search_locations[0], m.version("torch"), sep="\n")' 2>/dev/null
}

install_torch() {
  local name=torch-$torch_version
  if ! has nvcc && [[ ! -e $cache/$name/installed ]]; then
    if [[ ! -e $cache/$name-cpu/installed ]]; then
      say "installing PyTorch $torch_version for the CPU into $cache/$name-cpu"
      if pip_install "$name-cpu" --no-deps --retries 1 --timeout 10 \
        --index-url https://download.pytorch.org/whl/cpu "torch==$torch_version" 2>/dev/null; then
        touch "$cache/$name-cpu/installed"
      else
        say "PyTorch's CPU build cannot be reached; taking the default build, which also runs without a GPU"
        rm -rf "${cache:?}/$name-cpu"
      fi
    fi
    [[ ! -e $cache/$name-cpu/installed ]] || name=$name-cpu
  fi
  if [[ ! -e $cache/$name/installed ]]; then
    say "installing PyTorch $torch_version into $cache/$name (about 5 GB, once)"
    pip_install "$name" "torch==$torch_version"
    touch "$cache/$name/installed"
  fi
  torch_root=$(torch_of "$cache/$name/bin/python" | sed -n 1p)
}

# Sets $torch_root: the LibTorch that is named, else the one that python3 imports, else our own.
find_torch() {
  torch_root=${GRAPHFIT_TORCH:-${LibTorch_ROOT:-${Torch_ROOT:-${Torch_DIR:+$Torch_DIR/../../..}}}}
  if [[ -n $torch_root ]]; then
    [[ -d $torch_root/include/torch && -d $torch_root/lib ]] ||
      die "$torch_root is named as LibTorch, but has no include/torch and lib. Correct or unset GRAPHFIT_TORCH."
    torch_root=$(cd "$torch_root" && pwd)
    return
  fi
  local found
  mapfile -t found < <(torch_of python3)
  if ((${#found[@]} == 2)); then
    if version_at_least "${found[1]}" 2.10 && ! version_at_least "${found[1]}" 2.15; then
      torch_root=${found[0]}
      return
    fi
    say "not using python3's torch ${found[1]}: graphfit supports 2.10 to 2.14. Set GRAPHFIT_TORCH to insist."
  fi
  install_torch
}

# Sets $arrow_root. Debian has no Arrow, but its makers' wheel holds the headers and libraries.
find_arrow() {
  arrow_root=${Arrow_ROOT:-$cache/arrow-$arrow_version/pyarrow}
  [[ -z ${Arrow_ROOT:-} && ! -e $arrow_root/installed && ${GRAPHFIT_CMAKE_ARGS:-} != *GRAPHFIT_PARQUET=OFF* ]] || return 0
  say "installing Apache Arrow $arrow_version into $arrow_root"
  pip_install tools --no-deps --upgrade --target "$cache/arrow-$arrow_version" "pyarrow==$arrow_version"
  touch "$arrow_root/installed"
}

# configure DIRECTORY [CMAKE_ARGUMENTS...]: runs CMake unless it last ran there with the same arguments.
configure() {
  local directory=$1 extra
  shift
  mkdir -p "$cache"
  install_packages
  check_versions
  find_cmake
  find_torch
  find_arrow
  read -ra extra <<<"${GRAPHFIT_CMAKE_ARGS:-}"
  local arguments=(-S "$root" -B "$directory" -G Ninja "-DLibTorch_ROOT=$torch_root" "-DArrow_ROOT=$arrow_root"
    "${extra[@]}" "$@")
  if has ccache; then
    arguments+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache)
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    export CCACHE_BASEDIR=$root # so that a wheel's build, in a folder beside this one, finds the same objects
  fi
  [[ $(cat "$directory/arguments" 2>/dev/null) != "$cmake ${arguments[*]}" ]] || return 0
  say "configuring $directory with the LibTorch in $torch_root"
  rm -f "$directory/arguments"
  "$cmake" --fresh "${arguments[@]}" >&2
  echo "$cmake ${arguments[*]}" >"$directory/arguments"
}

# Writes $build_dir/python, an interpreter with the checkout's package, PyTorch, PyG and the other libraries that the
# tests use. They go into a folder of their own, so that an environment of the user's stays as it is.
install_references() {
  local python=$torch_root/../../../../bin/python
  [[ -x $python ]] || python=$(command -v python3)
  rm -f "$build_dir/python"
  if ! torch_of "$python" >/dev/null; then
    say "no Python here has PyTorch, so the comparisons with its libraries will be skipped"
    return
  fi
  local packages=(torch_geometric==2.8.1 scikit-learn==1.9.1 safetensors==0.8.0 transformers==5.27.1
    sentencepiece==0.2.3 protobuf==7.37.1 networkx==3.6.1 tensorboard==2.22.0 'setuptools<82' pytest==9.2.0
    "pyarrow==$arrow_version" pandas==3.1.2 polars==2.2.0 rdkit==2026.9.3 optuna==5.1.0 nbclient==0.11.0
    ipykernel==7.4.0) folder
  # These ask for PyTorch, which pip would install into the folder a second time.
  local on_torch=(pytorch-lightning==2.6.6 torchmetrics==1.9.0 lightning-utilities==0.15.3)
  folder=$cache/references-$({ "$python" --version; echo "${packages[*]} ${on_torch[*]}"; } | cksum | cut -d ' ' -f 1)
  if [[ ! -e $folder/installed ]]; then
    say "installing ${packages[*]} ${on_torch[*]} into $folder"
    rm -rf "$folder"
    "$python" -m pip install --quiet --disable-pip-version-check --target "$folder" "${packages[@]}" >&2
    "$python" -m pip install --quiet --disable-pip-version-check --target "$folder" --no-deps "${on_torch[@]}" >&2
    touch "$folder/installed"
  fi
  printf '#!/usr/bin/env bash\nPYTHONPATH=%q exec %q "$@"\n' "$build_dir/site-packages:$folder" "$python" \
    >"$build_dir/python"
  chmod +x "$build_dir/python"
}

# A compiler takes up to 2 GiB on LibTorch's headers, so memory limits the jobs too.
build_jobs() {
  awk -v cores="$(nproc)" '/^MemAvailable/ {n = int($2 / 2097152); print n < 1 ? 1 : n < cores ? n : cores}' /proc/meminfo
}

# build TARGETS...
build() {
  configure "$build_dir"
  "$cmake" --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(build_jobs)}" --target "$@" >&2
}
