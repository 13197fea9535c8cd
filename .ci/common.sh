# Shared by the run scripts, which source it. All that it prints, except the results of tests, goes to standard error.
# shellcheck shell=bash disable=SC2034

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

# The same for what only some tests need. They are skipped without it, except in CI.
from_conda_forge_or_skip() {
  from_conda_forge "$@" && return
  echo "Could not install ${*:2} from conda-forge, which takes micromamba. The tests that need that cannot run." >&2
  [[ -z ${CI:-} ]] || exit 1
}

# Prints the prefix if from_conda_forge has filled it.
if_complete() { [[ ! -e $1/complete ]] || echo "$1"; }

second_rocm=$cache/rocm-6.3.3
second_dlpack=$cache/dlpack-1.3
taskflow=$cache/taskflow-4.0.0
zig=$cache/zig-0.15.2

# Installs the system's ROCm, and the compilers for its kernels.
need_rocm() { need libamd-comgr-dev libhsa-runtime-dev hipcc clang-19 clang-tools-19 lld-19; }

# The same, and a later ROCm in $second_rocm.
need_both_rocms() {
  need_rocm
  from_conda_forge_or_skip "$second_rocm" rocr-runtime=6.3.3 hip-runtime-amd=6.3.3
}

# Installs what builds and boots the arm64 guest.
need_guest() {
  need bc bison ccache cpio flex g++-aarch64-linux-gnu linux-source-6.1 make qemu-system-arm xz-utils
}

need_mpi() { need pkg-config libopenmpi-dev openmpi-bin; }
need_papi() { need pkg-config libpapi-dev; }

# Installs what every public header needs, except CUDA's.
need_opt_ins() {
  need libdlpack-dev libopencv-core-dev
  need_mpi
  need_papi
  need_rocm
}

# Installs the benchmarks' peers and tools.
need_benchmarks() {
  need pkg-config libbenchmark-dev libconcurrentqueue-dev libmimalloc2.0 libopencv-core-dev libstarpu-dev libtbb-dev ocl-icd-opencl-dev pocl-opencl-icd \
    ffmpeg python3-imageio time valgrind
  from_conda_forge_or_skip "$taskflow" --no-deps taskflow=4.0.0
}

# Puts nvcc in PATH, and sets `cuda_headers` to the folder of those that it uses.
find_cuda() {
  PATH=$PATH:/usr/local/cuda/bin
  command -v nvcc >/dev/null || return 1
  cuda_headers=$(nvcc --dryrun -x cu -c /dev/null 2>&1 | sed -n 's/^#\$ INCLUDES="-I\([^"]*\)".*/\1/p')
}

# The same, after installing conda-forge's nvcc if there is no other.
need_cuda() {
  local prefix=$cache/cuda-13.0
  if find_cuda; then return; fi
  from_conda_forge_or_skip "$prefix" cuda-nvcc-impl cuda-cupti-dev cuda-version=13.0
  PATH=$PATH:$prefix/bin
  find_cuda || [[ -z ${CI:-} ]]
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

# run_suites NAME SUITE... [-- MESON TEST OPTIONS]: builds what those suites need, and nothing else, and runs them.
run_suites() {
  local name=$1 suites=() targets=() listed
  shift
  while (($# > 0)) && [[ $1 != -- ]]; do suites+=("$1") && shift; done
  (($# == 0)) || shift
  listed=$(python3 "$root/tests/support/targets.py" "$root/build/$name" "${suites[@]}")
  if [[ $listed ]]; then
    mapfile -t targets <<<"$listed"
    build "$name" "${targets[@]}"
  fi
  meson test -C "$root/build/$name" --no-rebuild --print-errorlogs "${suites[@]/#/--suite=}" "$@" </dev/null
}

# summarise_at_exit NAME: however the script ends, its last line counts the tests that it ran in build/NAME.
summarise_at_exit() {
  test_log=$root/build/$1/meson-logs/testlog.json
  rm -f "$test_log"
  trap 'python3 "$root/tests/support/summary.py" $? "$test_log"' EXIT
}
