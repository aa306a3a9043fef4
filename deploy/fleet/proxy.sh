#!/bin/sh
# Runs nginx, and keeps its lists of daemons in step with the addresses that a name has.
# Usage: proxy.sh NAME NGINX_CONF
set -eu

name=$1
config=$2
lists=/tmp/daemons

addresses() {
    getent ahosts "$name" | awk '{ print $1 ~ /:/ ? "[" $1 "]" : $1 }' | sort -u
}

# Each call tries its own daemon first. Counting failures would send a healthy daemon's tenants away from their
# compiled code because of one closed connection.
write_lists() {
    echo "$1" | sed 's/.*/server &:7070 max_fails=0;/' > "$lists-grpc.conf"
    echo "$1" | sed 's/.*/server &:8443 max_fails=0;/' > "$lists-http.conf"
}

# An empty answer may only mean that DNS is away, so the last lists stay.
follow() {
    while sleep 2 && kill -0 $$ 2> /dev/null; do
        found=$(addresses)
        if [ -n "$found" ] && [ "$found" != "$known" ]; then
            known=$found
            write_lists "$known"
            kill -HUP $$
        fi
    done
}

until known=$(addresses) && [ -n "$known" ]; do
    echo "waiting for $name to have an address" >&2
    sleep 2
done
write_lists "$known"
follow &
exec nginx -e stderr -c "$config" -g 'daemon off;'
