# shellcheck shell=bash
# Shared by the scripts in this folder: source it. It moves to the root of the checkout.
#
# The install functions say what they install, do nothing when it is there, and return 1 with the
# reason in $WHY_NOT when they cannot. They never exit, so a caller can skip instead.

set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$ROOT"

# Downloads. Exported, so that it stays put when use_scratch moves XDG_CACHE_HOME.
export DPCTL_DEV_CACHE=${DPCTL_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dpctl-rs-dev}
WHY_NOT=

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# cannot REASON
cannot() {
    WHY_NOT=$*
    return 1
}

# need COMMAND...: runs an install function, and exits with its reason if it fails.
need() { "$@" || die "$WHY_NOT"; }

# apt_install PACKAGE...
apt_install() {
    local package missing=() as_root=()
    have dpkg-query || cannot "this system has no apt; it needs its equivalent of: $*" || return
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    local remedy="sudo apt-get update && sudo apt-get install ${missing[*]}"
    say "Installing with apt: ${missing[*]}"
    if ((EUID != 0)); then
        have sudo && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; } ||
            cannot "installing needs root; run: $remedy" || return
        as_root=(sudo)
    fi
    # Scripts run side by side in CI, and apt does not wait for another's update.
    local apt=("${as_root[@]}" flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300)
    # One unreachable source fails the update, and may not matter to the install.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        cannot "apt failed; run: $remedy"
}

# need_command COMMAND PACKAGE: installs the package unless the command exists, from anywhere.
need_command() { have "$1" || need apt_install "$2"; }

# cached NAME RECIPE COMMAND...: has COMMAND fill $DPCTL_DEV_CACHE/NAME, unless it has succeeded
# before with the same RECIPE. Checkouts share the folder, so they take turns.
cached() {
    local folder=$DPCTL_DEV_CACHE/${1:?} recipe=$2
    shift 2
    mkdir -p "$DPCTL_DEV_CACHE" || cannot "cannot create $DPCTL_DEV_CACHE" || return
    (
        flock 9
        [[ -f $folder/.recipe && $(<"$folder/.recipe") == "$recipe" ]] && exit
        say "Installing into $folder: $recipe"
        rm -rf "$folder"
        "$@" >&2 && echo "$recipe" >"$folder/.recipe"
    ) 9>"$folder.lock" || cannot "could not install $recipe (see the messages above)"
}

# conda_forge NAME RECIPE PACKAGE...: a conda environment in $DPCTL_DEV_CACHE/NAME. It needs micromamba.
conda_forge() {
    cached "$1" "$2 from conda-forge" micromamba create --quiet --yes \
        --root-prefix "$DPCTL_DEV_CACHE/mamba" --prefix "$DPCTL_DEV_CACHE/$1" \
        --override-channels --channel conda-forge "${@:3}"
}

# venv NAME REQUIREMENT...: a Python environment in $DPCTL_DEV_CACHE/NAME.
venv() {
    local name=$1
    shift
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv || return
    cached "$name" "$* for $(python3 --version)" fill_venv_of python3 "$DPCTL_DEV_CACHE/$name" "$@"
}

# fill_venv_of PYTHON FOLDER REQUIREMENT...
fill_venv_of() {
    "$1" -m venv "$2" &&
        "$2/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir "${@:3}"
}

# Makes $SCRATCH, which is removed on exit, and points the drivers' caches and ours into it.
use_scratch() {
    SCRATCH=$(mktemp -d)
    trap 'rm -rf "$SCRATCH"' EXIT
    export XDG_CACHE_HOME=$SCRATCH/xdg DPCTL_CACHE_DIR=$SCRATCH/programs
    mkdir "$XDG_CACHE_HOME"
}

# limited SECONDS COMMAND...: past the limit, ends the command and all its children.
limited() (
    timeout --verbose --kill-after=10 "$@" &
    # timeout leaves the terminal's process group, so Ctrl-C has to be passed on.
    trap 'kill $!' INT TERM
    wait $!
)

# first_block LANGUAGE FILE: prints a Markdown file's first block of code in that language.
first_block() { awk -v fence="\`\`\`$1" '/^```/ && found { exit } found { print } $0 == fence { found = 1 }' "$2"; }

target_dir() {
    cargo metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# shellcheck source=ci/drivers.sh
source ci/drivers.sh
# shellcheck source=ci/release.sh
source ci/release.sh
# shellcheck source=ci/python.sh
source ci/python.sh
# shellcheck source=ci/rust.sh
source ci/rust.sh
