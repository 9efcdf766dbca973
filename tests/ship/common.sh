# shellcheck shell=sh
# What the scripts beside this one share. They run from the top of the checkout.

WORK=$(mktemp -d)
# Containers that run as other users read from it.
chmod 755 "$WORK"
trap 'clean_up; rm -rf "$WORK"' EXIT
trap 'exit 130' INT TERM

clean_up() { :; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# A busy machine may miss the slo, which is none of these scripts' business.
played() {
    "$@" || case $? in 1 | 4) ;; *) fail "$*" ;; esac
}

# expect DIR WHAT FILTER: the jq FILTER holds of the result in DIR.
expect() {
    jq -e "$3" "$1/result.json" >/dev/null || fail "$2: $3"
    echo "ok: $2"
}

# expect_report DIR TRIALS
expect_report() {
    expect "$1" "all $2 trials were played, and served requests" \
        ".complete and (.trials | length) == $2 and all(.trials[]; .total.ok > 0)"
    for file in summary.png timeline.png report.html; do
        [ -s "$1/$file" ] || fail "$1 has no $file"
    done
}

# await COMMAND...: until it succeeds, for about three minutes.
await() {
    tries=0
    until "$@" >"$WORK/awaited" 2>&1; do
        [ $((tries += 1)) -lt 360 ] || fail "gave up waiting for $*: $(cat "$WORK/awaited")"
        sleep 0.5
    done
}

need_docker() {
    docker info >/dev/null 2>&1 && return
    echo "NOT RUN: $0 needs a Docker engine, and none answers here."
    exit 0
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo env PATH="$PATH" "$@"; fi
}
