#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Usage: enter.sh ROOT COMMAND...
#
# Runs a command with the programs of another root folder, as the same user.
# The checkout, the cache and the user's own files keep their paths.
set -euo pipefail

harness=$(dirname "$(realpath "$0")")
# shellcheck source=cache.sh
. "$harness/cache.sh"

binds=()
for path in /dev /proc /etc/hosts /etc/resolv.conf /tmp "$HOME" "$cache" "${harness%/*/*}"; do
	binds+=(--dev-bind-try "$path" "$path")
done
exec bwrap --bind "$1" / "${binds[@]}" --unsetenv TMPDIR "${@:2}"
