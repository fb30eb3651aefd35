# shellcheck shell=bash
# Sourced by `run` and `long`. It installs missing system packages on Debian or Ubuntu. Rust and
# micromamba must be on PATH.

step() {
  printf '\n=== [%4d s] %s\n' "$SECONDS" "$*"
  "$@"
}

install_packages() {
  local missing=() as_root=()
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  for pair in c++:build-essential make:make cmake:cmake perl:perl git:git readelf:binutils \
    javac:openjdk-17-jdk-headless mvn:maven npm:npm; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3 python3-venv)
  # The stack check fetches Prometheus through these lists.
  "${as_root[@]}" apt-get update --quiet --quiet
  if [[ ${#missing[@]} -gt 0 ]]; then
    "${as_root[@]}" apt-get install --yes --quiet --no-install-recommends "${missing[@]}"
  fi
  # Debian's Go is too old for the benchmark's peer.
  if ! command -v go >/dev/null; then
    local go=${XDG_CACHE_HOME:-$HOME/.cache}/lakekey/go
    [[ -d $go ]] || micromamba create --quiet --yes --prefix "$go" --channel conda-forge go-nocgo
    export PATH=$PATH:$go/bin
  fi
}

# The oldest Rust that lakekey claims to build with.
use_rust_version() {
  local oldest
  oldest=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
  if [[ $(rustc --version) != "rustc $oldest."* ]]; then
    export RUSTUP_TOOLCHAIN=$oldest.0
    rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
  fi
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
}

step install_packages
step use_rust_version
