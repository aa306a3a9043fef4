#!/usr/bin/env bash
# Runs a command in a fresh clone of HEAD, on a bare Debian that has only git and make. That system is made in FOLDER
# from the mirror that this one uses, unless it is there already. Needs root.
# Usage: bare.sh CODENAME FOLDER COMMAND...
set -euo pipefail

if (($# < 3 || EUID != 0)); then
    echo "Usage, as root: $0 CODENAME FOLDER COMMAND..." >&2
    exit 2
fi
codename=$1
root=$(realpath --canonicalize-missing "$2")
shift 2

bootstrap() {
    local mirror
    # shellcheck disable=SC2016 # The field is apt's.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    debootstrap --variant=minbase --include=git,make "$codename" "$root" \
        "${mirror:?apt knows no Debian mirror: run apt-get update}" > /dev/null
    apt-config dump Acquire::http Acquire::https > "$root/etc/apt/apt.conf.d/50host"
    cp /etc/hosts "$root/etc/hosts"
    touch "$root/bootstrapped"
}

# A process under chroot may not make user namespaces, which some tests need, so the root itself is changed.
enter() {
    mount --bind "$root" "$root"
    mount --rbind /dev "$root/dev"
    mount --rbind /sys "$root/sys"
    mount -t proc proc "$root/proc"
    cd "$root"
    pivot_root . mnt
    cd /root/tenure
    # As process 1, this shell reaps the orphans.
    env --ignore-environment HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin bash -c 'umount --lazy /mnt && "$@"; exit' - "$@"
}

[[ -f $root/bootstrapped ]] || bootstrap
rm -rf "$root/root/tenure"
git -c advice.detachedHead=false clone --quiet --no-hardlinks "$(dirname "$0")/../.." "$root/root/tenure"
export root
export -f enter
exec unshare --mount --pid --kill-child bash -euc 'enter "$@"' - "$@"
