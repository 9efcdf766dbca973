# shellcheck shell=sh
# Builds the image as $HOTSHARD_IMAGE. Docker's cache makes that quick after the first time.

export HOTSHARD_IMAGE=hotshard-test
STAND_IN=${STAND_IN:-hotshard-base}

has_image() {
    docker image inspect "$1" >/dev/null 2>&1
}

# Debian by debootstrap, and on it this machine's toolchain and the authorities that it trusts.
make_stand_ins() {
    if ! has_image "$STAND_IN/debian"; then
        as_root debootstrap --variant=minbase bookworm "$WORK/debian" >/dev/null
        as_root tar -c -C "$WORK/debian" --exclude='*.deb' --exclude='./var/lib/apt/lists/*' . |
            docker import - "$STAND_IN/debian"
        as_root rm -rf --one-file-system "$WORK/debian"
    fi
    has_image "$STAND_IN/rust" && return
    mkdir -p "$WORK/rust/toolchain" "$WORK/rust/authorities"
    cp -R "$(rustc --print sysroot)/bin" "$(rustc --print sysroot)/lib" "$WORK/rust/toolchain"
    cp -RL /usr/local/share/ca-certificates/. "$WORK/rust/authorities"
    cat >"$WORK/rust/Dockerfile" <<END
FROM $STAND_IN/debian
COPY authorities /usr/local/share/ca-certificates
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev
COPY toolchain /usr/local
END
    docker build --tag "$STAND_IN/rust" "$WORK/rust"
}

choose_bases() {
    defaults=$(sed -n 's/^ARG .*_IMAGE=//p' docker/Dockerfile)
    for image in $defaults; do
        if ! has_image "$image" && ! timeout 600 docker pull --quiet "$image"; then
            echo "$image cannot be pulled, so local stand-ins take the base images' place."
            make_stand_ins
            export RUST_IMAGE="$STAND_IN/rust" BASE_IMAGE="$STAND_IN/debian"
            return
        fi
    done
}

build_image() {
    choose_bases
    docker build --file docker/Dockerfile --tag $HOTSHARD_IMAGE \
        --build-arg RUST_IMAGE --build-arg BASE_IMAGE .
}
