# shellcheck shell=bash
# Functions for build.sh that find, and on Debian install, what a command needs.

is_debian_12() {
  grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release
}

has_header() {
  echo "#include <$1>" | cc -E - >/dev/null 2>&1
}

# Whether the machine has what Debian's package of this name provides, from wherever it came.
has_package() {
  case $1 in
    build-essential) has_header stdio.h && command -v c++ ;;
    ninja-build) command -v ninja ;;
    qemu-user) command -v qemu-aarch64 ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) [[ -f /usr/aarch64-linux-gnu/include/stdio.h ]] ;;
    default-jre-headless) command -v java ;;
    xz-utils) command -v xz ;;
    llvm-22-dev) [[ -f $(llvm-config-22 --includedir)/llvm-c/Core.h ]] ;;
    lld-22) [[ -x $(llvm-config-22 --bindir)/ld.lld ]] ;;
    liblld-22-dev) [[ -f $(llvm-config-22 --libdir)/liblldELF.a ]] ;;
    dpkg-dev) command -v dpkg-shlibdeps ;;
    man-db) command -v man ;;
    pkgconf) command -v pkg-config ;;
    libclc-22) [[ -f /usr/lib/clc/nvptx64--.bc ]] ;;
    libclang-rt-22-dev) [[ -f $(clang-22 -print-resource-dir)/include/fuzzer/FuzzedDataProvider.h ]] ;;
    libamdhip64-dev) has_header hip/hip_version.h ;;
    libamd-comgr-dev) has_header amd_comgr.h ;;
    libisl-dev) has_header isl/ctx.h ;;
    libcunit1-dev) has_header CUnit/CUnit.h ;;
    libjansson-dev) has_header jansson.h ;;
    libpcre2-dev) has_header pcre2posix.h ;;
    libpng-dev) has_header png.h ;;
    libjpeg-dev) has_header jconfig.h ;;
    libzstd-dev) has_header zstd.h ;;
    zlib1g-dev) has_header zlib.h ;;
    python3-dev) [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ;;
    python3-venv) python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

need_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    has_package "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  is_debian_12 || fail "install your system's equivalents of these Debian packages: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_tools() {
  need_packages build-essential cmake ninja-build flex bison llvm-22-dev lld-22 libclc-22 \
    libisl-dev libcunit1-dev libzstd-dev zlib1g-dev python3-dev
}

# PyPI's PyTorch brings gigabytes of CUDA, so only conda-forge's build for the CPU is installed.
# Without it, the tests that need PyTorch are skipped.
make_environment() {
  if command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$1" -c conda-forge python=3.11 pip 'pytorch-cpu=2.13'
  else
    need_packages python3-venv
    python3 -m venv "$1"
  fi
}

# Puts a Python with the tests' packages first on PATH.
need_python() {
  local venv=$TILE_BUILD/venv
  if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
    say "installing tests/requirements.txt into $venv"
    [[ -x $venv/bin/python ]] || make_environment "$venv"
    "$venv/bin/python" -m pip install -q --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt "$venv/requirements.txt"
  fi
  PATH=$venv/bin:$PATH
}

# Puts ptxas on PATH: the CUDA toolkit's, or else the one in NVIDIA's package on PyPI.
need_ptxas() {
  local folder=$TILE_BUILD/nvcc
  PATH=$PATH:/usr/local/cuda/bin:$folder/nvidia/cu13/bin
  command -v ptxas >/dev/null && return
  need_python
  say "installing ptxas, from NVIDIA's package nvidia-cuda-nvcc, into $folder"
  python3 -m pip install -q --disable-pip-version-check --no-deps --target "$folder" \
    'nvidia-cuda-nvcc==13.0.*'
}
