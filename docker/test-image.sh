#!/usr/bin/env bash
# Builds the image and tests it, with no Docker daemon and no registry. `make test-image` runs this as root.
#
# Only the downloads use the network, and they are kept in .tools/image. The build and the tests run in namespaces of
# their own, which have no network but loopback, and which take every mount and process with them when they end.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${BIN:?Run make test-image}" "${TORCH_SOURCE?Run make test-image}"
downloads=$PWD/.tools/image

download() {
    mkdir -p "$downloads"
    if [ ! -f "$downloads/base.tar" ]; then
        # It stands in for python:3.11-slim-bookworm, which is Debian 12 with Python 3.11 too.
        unshare --mount debootstrap --variant=minbase --include=python3-venv,python-is-python3 \
            bookworm "$work/base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} > "$work/log" || { cat "$work/log"; exit 1; }
        tar --create --file "$downloads/base.part" --directory "$work/base" --exclude '*.deb' .
        mv "$downloads/base.part" "$downloads/base.tar"
    fi
    local torch wheels=(--quiet --dest "$downloads/wheels" --python-version 3.11 --only-binary :all:)
    torch=torch==$(sed -n 's/^ARG TORCH_VERSION=//p' docker/Dockerfile)
    # shellcheck disable=SC2086  # TORCH_SOURCE holds several of pip's options
    "$BIN/pip" download "${wheels[@]}" --no-deps "$torch" $TORCH_SOURCE
    "$BIN/pip" download "${wheels[@]}" --find-links "$downloads/wheels" "$torch" '.[dicom]' hatchling
}

buildah() {
    command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"
}

build() {
    local container
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$downloads/base.tar" /
    buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
    buildah commit --quiet --rm --format docker "$container" base > /dev/null

    printf '[global]\nno-index = true\nfind-links = /wheels\nquiet = 1\n' > "$work/pip.conf"
    buildah build --isolation chroot --format docker --pull-never --file docker/Dockerfile --tag retinaseg \
        --build-arg BASE=localhost/base --build-arg TORCH_SOURCE='--no-index --find-links /wheels' \
        --volume "$downloads/wheels:/wheels:ro" --volume "$work/pip.conf:/etc/pip.conf:ro" .

    mkdir "$work/image"
    buildah inspect --type image retinaseg > "$work/image/inspect.json"
    container=$(buildah from --pull-never retinaseg)
    ln -s "$(buildah mount "$container")" "$work/image/root"
}

if [ $# = 0 ]; then
    # Not /tmp, which is often in memory: the copies of the image take about 7 GB.
    work=$(mktemp --directory --tmpdir="${TMPDIR:-/var/tmp}" retinaseg-image-XXXXXX)
    trap 'rm -rf --one-file-system "$work"' EXIT
    export TMPDIR=$work
    download
    unshare --net --pid --fork --kill-child --mount-proc docker/test-image.sh "$work"
else
    work=$1
    ip link set lo up
    mount -t tmpfs tmpfs /var/lib  # or buildah leaves a cache there, wherever its storage is
    build
    RETINASEG_IMAGE=$work/image RETINASEG_REQUIRE_TOOLS=1 PYTHONDONTWRITEBYTECODE=1 \
        "$BIN/pytest" -p no:cacheprovider tests/docker/test_image.py tests/docker/test_dashboard.py
fi
