# Sourced by the scripts beside it, from the repository's root. Needs Debian or Ubuntu.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/wasmwright
rust_version=$(rustc --version | cut -d ' ' -f 2)
zig_version=0.15.2

say() { echo "cross: $*" >&2; }

# install_packages COMMAND PACKAGE...
install_packages() {
    command -v "$1" >/dev/null && return
    shift
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    say "installing $*"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# use_zig TARGET ZIG_TARGET: ring and wasmtime have C sources, and zig brings each system's headers.
use_zig() {
    local zig=$tools/zig-$zig_version
    if ! "$zig/bin/python" -c 'import ziglang' 2>/dev/null; then
        say "installing zig in $zig"
        python3 -m venv "$zig"
        "$zig/bin/pip" install --quiet --disable-pip-version-check "ziglang==$zig_version"
    fi
    export ZIG_PYTHON=$zig/bin/python
    export "CC_${1//-/_}=$PWD/scripts/cross/zig-cc" "CFLAGS_${1//-/_}=-target $2" "AR_${1//-/_}=$ZIG_PYTHON -m ziglang ar"
}

# build_std TARGET SYSROOT. Apart from our own build, where RUSTC_BOOTSTRAP would make cargo compile everything again.
build_std() {
    local source=$tools/rust-src-$rust_version work=$2/work libraries=$2/lib/rustlib/$1/lib
    local library=$source/lib/rustlib/src/rust/library
    say "rustup could not add $1, so building its standard library in $2"
    [ -d "$library" ] ||
        micromamba create --quiet --yes --no-deps --prefix "$source" --channel conda-forge "rust-src=$rust_version"
    rm -rf "$work"
    mkdir -p "$work"
    printf '[package]\nname = "empty"\nedition = "2024"\n[lib]\npath = "empty.rs"\n' >"$work/Cargo.toml"
    touch "$work/empty.rs"
    # Only the Windows build is linked and run.
    local command=check
    [[ $1 != *windows* ]] || command=build
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo $command \
        --manifest-path "$work/Cargo.toml" --target-dir "$work" --release --target "$1" -Zbuild-std=std,test
    mkdir -p "$(dirname "$libraries")"
    mv "$work/$1/release/deps" "$libraries"
    rm -rf "$work"
}

# prepare TARGET: installs what is missing, and sets the variables with which cargo finds it.
prepare() {
    case $1 in
        aarch64-apple-darwin) use_zig "$1" aarch64-macos ;;
        aarch64-unknown-linux-gnu) use_zig "$1" aarch64-linux-gnu ;;
        x86_64-pc-windows-gnu) install_packages x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-posix ;;
        *) say "there is no toolchain for $1" && exit 2 ;;
    esac
    [ ! -d "$(rustc --print target-libdir --target "$1")" ] || return 0
    local sysroot=$tools/sysroot-$rust_version name=${1//-/_}
    if [ ! -d "$sysroot/lib/rustlib/$1/lib" ]; then
        if rustup target add "$1"; then return; fi
        build_std "$1" "$sysroot"
    fi
    export "CARGO_TARGET_${name^^}_RUSTFLAGS=--sysroot $sysroot"
}
