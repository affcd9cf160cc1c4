# shellcheck shell=bash
# The last release, which the compatibility checks and the benchmarks compare with. Part of lib.sh.

RELEASE=$(<"$ROOT/ci/release/commit")

# Fills a folder, and names it in RELEASED_SOURCES. A shallow clone lacks the commit, and asks its origin for it.
unpack_release() {
    git cat-file -e "$RELEASE^{commit}" 2>/dev/null || git fetch --quiet --no-tags origin "$RELEASE" ||
        die "the released commit $RELEASE is not in this clone; fetch the whole history"
    RELEASED_SOURCES=$(target_dir)/released/$RELEASE
    mkdir -p "$RELEASED_SOURCES"
    git archive "$RELEASE" | tar --extract --directory "$RELEASED_SOURCES"
}
