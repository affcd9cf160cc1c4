#!/usr/bin/env bash
# Runs a command, in the current folder, on one driver configuration, which it installs if need be.

# shellcheck source=ci/lib.sh
source "$(dirname "$0")/lib.sh"

(($# >= 2)) || die "usage: $0 default|pocl|intel|discrete|buffer|rusticl|pocl7|oclgrind COMMAND..."
caller_folder=$OLDPWD
need use_driver "$1"
cd "$caller_folder"
exec "${@:2}"
