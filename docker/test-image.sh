#!/usr/bin/env bash
# Runs the real Docker Compose on docker-compose.yml, with Podman as its engine. `make test-image` runs this as root.
#
# It needs no Docker daemon and no registry. Only the downloads use the network, and they are kept in .tools/image.
# The build and the tests run in namespaces of their own, which have no way out to any network, and which take every
# mount, container and process with them when they end.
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
    "$BIN/pip" download "${wheels[@]}" --find-links "$downloads/wheels" "$torch" '.[dicom,otel]' hatchling
}

# Hides the host's container state and sockets, and keeps all of Podman's own state in the scratch folder.
isolate() {
    ip link set lo up
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /var/lib
    mount -t tmpfs tmpfs /dev/shm
    if mountpoint --quiet /sys/fs/cgroup/unified; then
        umount /sys/fs/cgroup/unified  # crun refuses hybrid cgroups
    fi
    cat > "$work/containers.conf" <<END
[containers]
cgroups = "disabled"
default_ulimits = []
http_proxy = false
log_driver = "k8s-file"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
[network]
network_backend = "netavark"
network_config_dir = "$work/networks"
END
    cat > "$work/storage.conf" <<END
[storage]
driver = "overlay"
graphroot = "$work/storage"
runroot = "/run/containers/storage"
END
    export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf BUILDAH_ISOLATION=chroot
    export DOCKER_HOST=unix:///run/podman.sock DOCKER_CONFIG=$work/docker DOCKER_BUILDKIT=0
    unset CONTAINER_HOST CONTAINER_CONNECTION DOCKER_CONTEXT
}

# Builds the Dockerfile on standard input, with the folder $2 as its context, under the name $1.
stand_in() {
    cat > "$work/stand-in"
    podman build --quiet --layers --format docker --pull-never --tag "$1" --file "$work/stand-in" "$2" > /dev/null
}

# Makes images under the names that the Dockerfile and the Compose file would fetch from a registry.
make_stand_ins() {
    podman image exists localhost/debian || podman import --quiet "$downloads/base.tar" localhost/debian > /dev/null
    stand_in "docker.io/library/$(sed -n 's/^ARG BASE=//p' docker/Dockerfile)" "$downloads/wheels" <<'END'
FROM localhost/debian
ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY . /wheels
RUN printf '[global]\nno-index = true\nfind-links = /wheels\nquiet = 1\n' > /etc/pip.conf
END
    mkdir -p "$work/prometheus"
    cp "$(command -v prometheus)" "$work/prometheus"
    stand_in "docker.io/$(grep -o 'prom/prometheus:[^ ]*' docker-compose.yml)" "$work/prometheus" <<'END'
FROM localhost/debian
COPY prometheus /usr/bin/prometheus
RUN /usr/bin/install --directory --owner nobody /prometheus
USER nobody
ENTRYPOINT ["/usr/bin/prometheus"]
CMD ["--config.file=/etc/prometheus/prometheus.yml", "--storage.tsdb.path=/prometheus"]
END
}

start_engine() {
    podman system service --time 0 "$DOCKER_HOST" &
    until [ -S "${DOCKER_HOST#unix://}" ]; do
        kill -0 $!
        sleep 0.2
    done
}

if [ $# = 0 ]; then
    # Not /tmp, which is often in memory: the image's layers take several gigabytes.
    work=$(mktemp --directory --tmpdir="${TMPDIR:-/var/tmp}" retinaseg-image-XXXXXX)
    trap 'rm -rf --one-file-system "$work"' EXIT
    export TMPDIR=$work
    download
    unshare --net --mount --pid --ipc --uts --fork --kill-child --mount-proc docker/test-image.sh "$work"
else
    [ $$ = 1 ] || { echo "Run make test-image, which starts this step in namespaces of its own." >&2; exit 1; }
    work=$1
    isolate
    make_stand_ins
    start_engine
    RETINASEG_TEST_COMPOSE=1 RETINASEG_REQUIRE_TOOLS=1 PYTHONDONTWRITEBYTECODE=1 \
        "$BIN/pytest" -p no:cacheprovider tests/docker/test_compose.py tests/docker/test_dashboard.py
fi
