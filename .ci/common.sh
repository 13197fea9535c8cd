# Shared by the run scripts, which source it. Everything that it prints goes to standard error.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hawser

# A prefix for commands. Clang and its tools run about 8% faster with their heap on huge pages.
on_huge_pages=(env GLIBC_TUNABLES=glibc.malloc.hugetlb=1)

# Installs what every build needs, and the Debian packages named, unless they are there already.
need() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. You need: g++ meson libboost-dev $*" >&2
    return
  fi
  for package in g++ meson ninja-build libboost-dev "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  local as_root=()
  if ((EUID != 0)); then
    as_root=(sudo -n)
    if ! sudo -n true 2>/dev/null; then
      echo "Some packages are missing. Install them, and then run this again:" >&2
      echo "  sudo apt-get update && sudo apt-get install --no-install-recommends ${missing[*]}" >&2
      exit 1
    fi
  fi
  echo "Installing the missing packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq </dev/null >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

# from_conda_forge PREFIX PACKAGE...: installs them unless they are there. Fails if that cannot be done.
from_conda_forge() {
  local prefix=$1
  shift
  [[ ! -e $prefix/complete ]] || return 0
  command -v micromamba >/dev/null || return 1
  echo "Installing $* from conda-forge in $prefix" >&2
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" </dev/null >&2 && touch "$prefix/complete"
}

# Installs what the HSA tests need, and sets `second_rocm` to the Meson option for conda-forge's ROCm, or for none.
need_rocm() {
  local prefix=$cache/rocm-6.3.3
  need libhsa-runtime-dev hipcc clang-19 lld-19
  if ! from_conda_forge "$prefix" rocr-runtime=6.3.3 hip-runtime-amd=6.3.3; then
    echo "ROCm 6.3.3, which micromamba installs, is missing. The tests on it cannot run." >&2
    [[ -z ${CI:-} ]] || exit 1
    prefix=
  fi
  # shellcheck disable=SC2034
  second_rocm=-Dsecond_rocm=$prefix
}

# Installs what the tests of interop need, and sets `second_dlpack` to the Meson option for DLPack 1, or for none.
need_interop() {
  local prefix=$cache/dlpack-1.3
  need libdlpack-dev python3-numpy
  if ! from_conda_forge "$prefix" --no-deps dlpack=1.3; then
    echo "DLPack 1.3, which micromamba installs, is missing. The tests with it cannot run." >&2
    [[ -z ${CI:-} ]] || exit 1
    prefix=
  fi
  # shellcheck disable=SC2034
  second_dlpack=-Dsecond_dlpack=$prefix
}

# Installs what builds and boots the arm64 guest.
need_guest() {
  need bc bison ccache cpio flex g++-aarch64-linux-gnu linux-source-6.1 make qemu-system-arm xz-utils
}

# Installs what the monitor's opt-in headers need.
need_monitor() {
  need pkg-config libopenmpi-dev libpapi-dev openmpi-bin
}

# Installs the benchmarks' peers and tools.
need_benchmarks() {
  need pkg-config libbenchmark-dev libconcurrentqueue-dev libmimalloc2.0 libtbb-dev ocl-icd-opencl-dev pocl-opencl-icd \
    ffmpeg python3-imageio time valgrind
}

# Sets `cuda_headers` to the folder of those that nvcc uses.
find_cuda() {
  PATH=$PATH:/usr/local/cuda/bin
  command -v nvcc >/dev/null || return 1
  # shellcheck disable=SC2034
  cuda_headers=$(nvcc --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^#\$ INCLUDES="-I\([^"]*\)".*/\1/p')
}

# The same, after installing conda-forge's nvcc if there is no other.
need_cuda() {
  local prefix=$cache/cuda-13.0
  if find_cuda; then return; fi
  from_conda_forge "$prefix" cuda-nvcc-impl cuda-cupti-dev cuda-version=13.0
  PATH=$PATH:$prefix/bin
  find_cuda
}

# configure NAME [MESON OPTIONS]: sets up build/NAME, silently unless that fails.
configure() {
  local folder=$root/build/$1 again=() log
  local memory=$folder/meson-private/coredata.dat
  shift
  # Meson remembers that a header or a library was missing, so it starts afresh after any package has changed.
  [[ ! /var/lib/dpkg/status -nt $memory ]] || rm -f "$memory"
  [[ ! -f $memory ]] || again=(--reconfigure)
  log=$(meson setup "${again[@]}" "$@" "$folder" "$root" </dev/null 2>&1) || {
    echo "$log" >&2
    exit 1
  }
}

# The same for static arm64 programs.
configure_for_guest() {
  need_guest
  configure "$@" --cross-file "$root/tests/rigs/guest/cross.ini" -Dbenchmarks=disabled -Ddebug=false \
    -Dhsa=disabled -Dhip=disabled -Dcuda=disabled -Dpapi=disabled -Dmpi=disabled
}

# build NAME [NINJA TARGETS]
build() {
  local folder=$root/build/$1
  shift
  "${on_huge_pages[@]}" ninja -C "$folder" -k 0 "$@" </dev/null >&2
}

# run_tests NAME [MESON TEST OPTIONS]: leaves its results for tests/support/summary.py.
run_tests() {
  local folder=$root/build/$1
  shift
  rm -f "$folder/meson-logs/testlog.json"
  meson test -C "$folder" --no-rebuild --print-errorlogs "$@" </dev/null
}
