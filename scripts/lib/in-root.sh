#!/usr/bin/env bash
# Runs a command in another system's root, with DIRECTORY at /mnt. The mounts are left behind, so
# this is for a mount namespace of its own, or a lab guest.
#
#   in-root.sh ROOT DIRECTORY COMMAND...
set -euo pipefail
for kernel in dev proc sys; do mount --rbind "/$kernel" "$1/$kernel"; done
mount -t tmpfs tmpfs "$1/tmp"
mount --bind "$2" "$1/mnt"
exec chroot "$1" env -i PATH=/usr/bin:/bin HOME=/tmp "${@:3}"
