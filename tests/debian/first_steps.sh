#!/usr/bin/env bash
# What bare.sh runs for `make test-debian-12` and `make test-debian-13`. It installs the package on the system.
set -euo pipefail

if [[ ! -f /bootstrapped ]]; then
    echo "This is for a system that bare.sh has made." >&2
    exit 2
fi

export WERROR=1 DEBIAN_FRONTEND=noninteractive
make demo
make test
make deb
apt-get install -qq --yes --no-install-recommends ./build/tenure_*.deb
tenured --config /etc/tenure/tenure.yaml --check
[[ $(vmctl run examples/hello.wat) == [Hh]ello* ]]
apt-get purge -qq --yes tenure
echo "The demo, the tests and the package work on $(sed -n 's/^PRETTY_NAME=//p' /etc/os-release)."
