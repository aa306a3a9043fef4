#!/bin/sh
# Unpacks Debian's arm64 builds of the libraries that Tenure links into a directory. It keeps its own package lists
# there, so it needs no root and leaves the system's packages alone.
# Usage: sysroot.sh DIRECTORY
set -eu

mkdir -p "$1"
root=$(cd "$1" && pwd)
libraries=$(sed -n 's/^build //p' "$(dirname "$0")/../../deploy/debian/packages.txt" | tr ' ' '\n' | grep '^lib')

apt_arm64() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt" "$@"
}

mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
: > "$root/apt/status"
apt_arm64 update
# shellcheck disable=SC2086 # Each library is an argument.
apt_arm64 install --yes --download-only --no-install-recommends $libraries > /dev/null
for package in "$root"/apt/archives/*lib*.deb; do
    dpkg-deb --extract "$package" "$root"
done
rm -rf "$root/apt"

# Links that start at / would lead out of the directory.
find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$root$(readlink "$link")" "$link"
done
