#!/bin/sh
# Runs meterd with the Node that came with it. Through exec, signals and systemd's sockets reach the daemon itself.
self=$(readlink -f -- "$0") || exit
home=${self%/*/*}/lib/meterd
exec "$home/node" "$home/dist/daemon/cli/main.js" "$@"
