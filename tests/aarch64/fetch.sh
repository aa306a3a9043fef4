#!/usr/bin/env bash
# Unpacks Debian's arm64 packages into a directory: the libraries that Tenure links, or a kernel with 16 KiB pages and
# a shell. It keeps its own package lists, so it needs no root and leaves the system's packages alone.
# Usage: fetch.sh libraries|kernel DIRECTORY
set -euo pipefail

packages=$(realpath "$(dirname "$0")/../../deploy/debian/packages.txt")
mkdir -p "$2"
cd "$2"
mkdir -p apt/lists/partial apt/archives/partial
: > apt/status
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    -o Dir::State="$PWD/apt" -o Dir::State::status="$PWD/apt/status" -o Dir::Cache="$PWD/apt")

download_libraries() {
    local libraries
    mapfile -t libraries < <(sed -n 's/^build //p' "$packages" | tr ' ' '\n' | grep -E 'lib|nettle')
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends "${libraries[@]}" > /dev/null
}

# That kernel is in backports, on the mirror that the system already uses.
download_kernel() {
    local mirror image
    # shellcheck disable=SC2016 # The field is apt's.
    mirror=$(apt-get "${options[@]}" indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
    echo "deb $mirror bookworm-backports main" > apt/backports.list
    options+=(-o Dir::Etc::SourceList="$PWD/apt/backports.list")
    [[ ! -f /etc/apt/sources.list ]] || cat /etc/apt/sources.list >> apt/backports.list
    apt-get "${options[@]}" update
    image=$(apt-cache "${options[@]}" depends linux-image-arm64-16k | sed -n 's/^ *Depends: //p')
    (cd apt/archives && apt-get "${options[@]}" download "$image" busybox-static)
}

apt-get "${options[@]}" update
case $1 in
libraries) download_libraries ;;
kernel) download_kernel ;;
esac
for package in apt/archives/*.deb; do
    dpkg-deb --extract "$package" .
done
rm -rf apt lib/modules usr/lib/modules

# Links that start at / would lead out of the directory.
find . -type l -lname '/*' | while read -r link; do
    ln -sfnr "$PWD$(readlink "$link")" "$link"
done
