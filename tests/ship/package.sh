#!/bin/sh
# Installs hotshard from its package and from a git URL, and runs each in an empty folder.
set -eu
cd "$(dirname "$0")/../.."
. tests/ship/common.sh

# install_and_run NAME SOURCE...
install_and_run() {
    root=$WORK/$1
    shift
    # A debug build in the checkout's target folder reuses the dependencies that are built there.
    cargo install --locked --debug --target-dir target --root "$root" "$@"
    mkdir "$root/empty"
    (cd "$root/empty" && played "$root/bin/hotshard" run flash-sale)
    expect_report "$root"/empty/reports/flash-sale-* 5
}

cargo package --locked --no-verify --allow-dirty --target-dir "$WORK"
tar -xzf "$WORK"/package/hotshard-*.crate -C "$WORK"
unpacked=$(echo "$WORK"/hotshard-*)
for file in LICENSE NOTICE README.md CHANGELOG.md; do
    [ -s "$unpacked/$file" ] || fail "the package has no $file"
done
install_and_run from-package --path "$unpacked"

# Cargo keeps a clone for each URL, so the URL is the checkout's own. It installs the last commit.
install_and_run from-git --git "file://$PWD" --rev "$(git rev-parse HEAD)" hotshard

minimum=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
grep -q "^ARG RUST_IMAGE=rust:$minimum-" docker/Dockerfile ||
    fail "docker/Dockerfile does not build with the minimum Rust version, $minimum"
case $(rustc --version) in
"rustc $minimum".*) echo "ok: built with the minimum Rust version, $minimum" ;;
*) echo "NOT RUN here: the minimum Rust version, $minimum. The image's build tests it." ;;
esac
