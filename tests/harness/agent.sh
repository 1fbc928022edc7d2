#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Runs a guest's jobs. The host writes the script N.sh into the jobs folder and
# sends N over the port $agent_tty; N.pid, N.out and N.status answer.
# Any other line goes to the kernel log.
export PATH=/sbin:/usr/sbin:/usr/bin HOME=/root LC_ALL=C
jobs=/share/.jobs

run_job() {
	local job=$jobs/$1

	# A process group of its own lets the host stop the job as a whole.
	set -m
	(
		set -e -o pipefail
		# shellcheck source=/dev/null
		. "$job.sh"
	) </dev/null >"$job.out" 2>&1 &
	echo $! >"$job.pid"
	set +m
	wait $! 2>/dev/null
	echo $? >"$job.status"
}

echo 8 >/proc/sys/kernel/printk
cd /share || exit
exec 3<"/dev/${agent_tty:?}"
/boot/busybox stty raw -echo <&3
echo 0 >"$jobs/boot.status"

while read -r -u 3 line; do
	case $line in
	[0-9]*) run_job "$line" 3<&- & ;;
	*) echo "$line" >/dev/kmsg ;;
	esac
done
