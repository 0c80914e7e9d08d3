#!/usr/bin/env bash
# Checks a fresh clone of the committed tree on systems other than this one. It needs root, to make them; builds
# and tests run as an ordinary user. Further words go to tests/run.sh, as in `-R ranks`.
#
#     tests/elsewhere.sh debian [WORD...]   both of the README's commands in a bare debootstrap tree; then the
#                                           quick start from the .deb and the tarball, and the tutorials, in a second one
#     tests/elsewhere.sh conda [WORD...]    the build, tests and installation, offline, against environment.yml
#     tests/elsewhere.sh wheel FILE         the Python tutorials and the command, from that wheel in a bare tree
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
suite=bookworm
user=65534 # nobody

needs() {
    local tool
    for tool in git unshare "$@"; do
        command -v "$tool" >/dev/null || { echo "skipped: needs $tool" && exit 0; }
    done
    ((EUID == 0)) || { echo "skipped: needs root" && exit 0; }
    scratch=$(mktemp -d)
    trap 'rm -rf --one-file-system "$scratch"' EXIT
    chmod 755 "$scratch"
}

stage() {
    printf '\n==== %s (at %d s)\n' "$*" "$SECONDS"
}

# in_tree TREE SCRIPT [WORD...]: runs bash there, as its user. The mounts are private, and end with it.
in_tree() {
    # shellcheck disable=SC2016
    unshare --mount bash -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        exec chroot --userspec=user:user "$0" env -i -C /home/user HOME=/home/user PATH=/usr/bin:/bin \
            CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" bash -ec "$1" bash "${@:2}"' "$@" </dev/null
}

check_debian() {
    needs debootstrap
    local builder=$scratch/builder runner=$scratch/runner
    stage "a bare tree"
    unshare --mount debootstrap --variant=minbase --include=sudo "$suite" "$builder" >/dev/null
    cp /etc/resolv.conf /etc/hosts "$builder/etc/"
    echo force-unsafe-io >"$builder/etc/dpkg/dpkg.cfg.d/scratch"
    chroot "$builder" useradd --create-home user
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$builder/etc/sudoers.d/user"
    cp -a "$builder" "$runner"
    git clone --quiet --no-hardlinks "$root" "$builder/home/user/tgpipe"
    chroot "$builder" chown -R user: /home/user

    stage "the quick start, from a clone"
    in_tree "$builder" 'tgpipe/jobscripts/quickstart.sh'
    stage "the tests"
    in_tree "$builder" 'tgpipe/tests/run.sh "$@"' "$@"
    stage "the packages"
    in_tree "$builder" 'cd tgpipe; jobscripts/dependencies.sh package; cmake build; cmake --build build --target package'
    cp "$builder"/home/user/tgpipe/build/tgpipe[-_]*.{deb,tar.gz} "$runner/home/user/"
    cp -r "$builder"/home/user/tgpipe/{tests/tutorials.sh,docs/tutorials} "$runner/home/user/"

    stage "the quick start, from the .deb"
    in_tree "$runner" 'sudo apt-get -qq update
        sudo DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends ./*.deb >/dev/null
        /usr/share/tgpipe/jobscripts/quickstart.sh'
    stage "the tutorials' commands, from the .deb"
    in_tree "$runner" './tutorials.sh tutorials'
    stage "the quick start, from the tarball"
    in_tree "$runner" 'sudo dpkg --remove tgpipe; tar xf ./*.tar.gz; tgpipe-*/share/tgpipe/jobscripts/quickstart.sh'
}

check_wheel() {
    needs debootstrap python3
    local tree=$scratch/tree
    stage "a bare tree"
    unshare --mount debootstrap --variant=minbase --include=python3-venv "$suite" "$tree" >/dev/null
    chroot "$tree" useradd --create-home user
    python3 -m pip download --quiet --only-binary :all: --python-version 3.11 --dest "$tree/home/user" "$1" pandas
    # shellcheck disable=SC2016
    sed -n '/^```python$/,/^```$/{/^```/!p}' "$root"/docs/tutorials/{python,fraud}.md >"$tree/home/user/tutorial.py"

    stage "the tutorials, and the command"
    in_tree "$tree" 'python3 -m venv venv; venv/bin/pip install --quiet --no-index ./*.whl
        venv/bin/python tutorial.py; venv/bin/tgpipe predict today --top 1 -o top.csv'
}

# offline SCRIPT [WORD...]: runs bash in the environment, without root, and with no network but a loopback.
offline() {
    unshare --net bash -ec 'ip link set lo up; exec "$@"' bash \
        setpriv --reuid=$user --regid=$user --clear-groups env -i -C "$scratch/home" HOME="$scratch/home" \
        PATH=/usr/bin:/bin CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
        "$scratch/micromamba" run --prefix "$scratch/env" bash -ec "$1" bash "${@:2}" </dev/null
}

check_conda() {
    needs micromamba setpriv ip
    stage "the environment"
    cp "$(command -v micromamba)" "$scratch/"
    git clone --quiet --no-hardlinks "$root" "$scratch/home/tgpipe"
    micromamba create --yes --quiet --prefix "$scratch/env" --file "$scratch/home/tgpipe/environment.yml"
    chown -R $user:$user "$scratch/home"

    stage "the build and the tests"
    offline 'tgpipe/tests/run.sh -DTGPIPE_CUDA=OFF "$@"' "$@"
    stage "the quick start, installed"
    offline 'cmake --install tgpipe/build --prefix installed >/dev/null; rm -r tgpipe/build
        installed/bin/tgpipe --version; installed/share/tgpipe/jobscripts/quickstart.sh'
    if ldd "$scratch/home/installed/bin/tgpipe" | grep -E 'mpi|hdf5|blas|jansson|archive' | grep -vF "$scratch/env"; then
        echo "those libraries are not the environment's" >&2
        exit 1
    fi
}

case ${1:-} in
debian | conda | wheel) "check_$1" "${@:2}" ;;
*)
    echo "usage: $0 debian|conda [WORD...], or $0 wheel FILE" >&2
    exit 2
    ;;
esac
stage passed
