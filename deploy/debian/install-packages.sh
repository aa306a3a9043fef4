#!/bin/sh
# Installs what is missing of the packages that packages.txt lists for the given jobs.
# Usage: install-packages.sh JOB...
set -eu

wanted=$(for job; do sed -n "s/^$job //p" "$(dirname "$0")/packages.txt"; done)

if ! command -v apt-get > /dev/null; then
    printf 'This is not Debian, so nothing is installed. The equivalents of these must be present:\n%s\n' "$wanted" >&2
    exit 0
fi

# After Debian 12, llhttp is a library with a package of its own.
if ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    wanted=$(echo "$wanted" | sed s/node-llhttp/libllhttp-dev/)
fi

set --
for package in $wanted; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2> /dev/null | grep -qx installed ||
        set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
    sudo=sudo
fi
echo "Installing missing Debian packages${sudo:+ with sudo}: $*"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
