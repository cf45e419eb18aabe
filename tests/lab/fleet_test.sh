#!/usr/bin/env bash
# `fleet` through Debian's sshd and Slurm, between two guests with two Soft-RoCE rails each.
#
#   tests/lab/fleet_test.sh RDMABENCH
# shellcheck source=tests/lab/fleet-node.sh
source "$(dirname "${BASH_SOURCE[0]}")/fleet-node.sh"
export RDMABENCH=$1

if (($# == 1)); then
  ensure_daemons
  enter_scratch
  for key in host user; do ssh-keygen -q -t ed25519 -N '' -f "$key-key"; done
  (umask 077 && openssl rand 64 >munge-key)
  echo '{"run": {"repetitions": 1, "warmup": 0, "duration": "50ms"},
         "matrix": {"size": "4KiB", "tx_depth": 8}}' >"it's brief.json"
  "$root/scripts/lab" --nodes 2 --timeout 600 "$root/tests/lab/fleet_test.sh" "$RDMABENCH" "$daemons"
  exit
fi

daemons=$2 brief=$PWD/"it's brief.json"
PATH=$daemons/usr/bin:$daemons/usr/sbin:$PATH

start_sshd() {
  mkdir -p /run/sshd "$HOME/.ssh"
  install -m 600 host-key user-key user-key.pub "$HOME/.ssh"
  # The names that the tests use exist only here.
  cat >"$HOME/.ssh/config" <<CONFIG
Host gpu01
  HostName 198.51.100.1
Host gpu02
  HostName 198.51.100.2
Host gpu03 gpu04
  HostName 198.51.100.2
  Port 2201
Host *
  Port 2200
  IdentityFile ~/.ssh/user-key
  StrictHostKeyChecking accept-new
  KexAlgorithms curve25519-sha256
  RequestTTY force
CONFIG
  "$daemons/usr/sbin/sshd" -f /dev/null -p 2200 -h "$HOME/.ssh/host-key" -o StrictModes=no \
    -o AuthorizedKeysFile=.ssh/user-key.pub -o PidFile=none
}

start_slurm() {
  local libraries
  libraries=$(echo "$daemons"/usr/lib/*/slurm-wlm)
  export SLURM_CONF=/run/slurm/slurm.conf LD_LIBRARY_PATH=$libraries
  mkdir -p /run/slurm/{state,spool} /run/munge
  install -m 600 munge-key /run/munge/key
  munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
  cat >"$SLURM_CONF" <<CONFIG
ClusterName=lab
SlurmctldHost=node1
PluginDir=$libraries
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/node.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
JobCompType=jobcomp/filetxt
JobCompLoc=/run/slurm/jobs
MailProg=/bin/true
MessageTimeout=60
ReturnToService=2
NodeName=node[1-2]
PartitionName=all Nodes=ALL Default=YES
CONFIG
  # The other plugin would want systemd. Neither is used, but slurmd loads one.
  echo CgroupPlugin=cgroup/v1 >/run/slurm/cgroup.conf
  ((NODE == 2)) || slurmctld-wlm
  slurmd-wlm -d "$daemons/usr/sbin/slurmstepd-wlm"
}

trap '(($? == 0)) || tail -n 20 /run/slurm/*.log || true; release_node2' EXIT
join_cluster
start_sshd
start_slurm
if ((NODE == 2)); then
  take_commands
  stay_for_node1
fi
eventually test -e node2-is-up
export RDMABENCH_DB=/run/tmp/fleet.db

agents() {
  local list="pgrep -a -f 'fleet [-]-agent'"
  sh -c "$list" || true
  on_node2 "$list"
}
stored() { sql "$RDMABENCH_DB" "SELECT $2 FROM results WHERE run = '$1' ORDER BY testbed"; }
sent=/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts
sent_over() { (($(<$sent) > $1)); }

# Starts a long sweep, and presses Ctrl-C in its second repetition, or later.
interrupt() {
  local label=$1 before status=0
  before=$(<$sent)
  env --default-signal=INT "$RDMABENCH" fleet "$brief" -d rxe0 --label "$label" --timeout 120 \
    --set repetitions=1000 --set iterations=100 --set size=64 --set verify=false "${@:2}" &
  eventually sent_over $((before + 150))
  said=$(agents)
  same "$label: agents at work" 2 "$(grep -cE '^[0-9]+ [^ ]*/rdmabench fleet --agent$' <<<"$said")"
  # A token is 32 hexadecimal digits.
  ! grep -E '[ =][0-9a-f]{32}( |$)' <<<"$said" || fail "$label: a token is in a process list"
  kill -INT $!
  wait $! || status=$?
  same "$label: status" 130 "$status"
  same "$label: left running" '' "$(agents)"
  same "$label: kept" 'ok|1|1' "$(stored "$label" 'status, pending, bw_avg_gbps > 0')"
}

echo "ssh: aliases, a rail by device and one by interface, and nodes that refuse connections"
ends_with 1 "$RDMABENCH" fleet "$brief" --pairs gpu01:gpu02,gpu03:gpu04 --rails rxe0,eth1 --label ssh --timeout 120
holds "the verdict" 'unreachable +node +gpu03 .*Connection refused' "$said"
holds "the verdict" '4 pairs: 2 unreachable nodes\.' "$said"
same "the pairs" 'gpu01:eth1->gpu02:eth1|ok|1|1024
gpu01:rxe0->gpu02:rxe0|ok|1|4096
gpu03:eth1->gpu04:eth1|failed||
gpu03:rxe0->gpu04:rxe0|failed||' "$(stored ssh 'testbed, status, verified, mtu')"

echo "ssh: --copy, from a path that only this node has"
cp "$RDMABENCH" /run/tmp/rdmabench
ends_with 0 /run/tmp/rdmabench fleet "$brief" --pairs gpu01:gpu02 -d rxe0 --label copied --timeout 120 --copy
holds "copying" 'copied it to 1 node$' "$said"
same "the pair" 'ok|1' "$(stored copied 'status, verified')"
same "the copy" "$(cksum <"$RDMABENCH")" "$(on_node2 "cat $HOME/.cache/rdmabench/*/rdmabench | cksum")"

echo "ssh: Ctrl-C"
interrupt ssh-cut --pairs gpu01:gpu02

echo "Slurm: the sbatch example"
idle() { [[ $(sinfo --noheader --format '%D %t') == '2 idle' ]]; }
eventually idle
sbatch --quiet "$root/scripts/deploy/fleet.sbatch" "$brief" -d rxe0 --label slurm --timeout 120
eventually test -s /run/slurm/jobs
holds "the job, which said $(<rdmabench-1.out)" JobState=COMPLETED "$(</run/slurm/jobs)"
holds "the pair" '^(node1:rxe0->node2|node2:rxe0->node1):rxe0\|ok\|1$' "$(stored slurm 'testbed, status, verified')"
holds "the report" node2 "$(<rdmabench-1/index.html)"

echo "Slurm: Ctrl-C"
salloc --quiet --no-shell --nodes 2
SLURM_JOB_ID=2 interrupt slurm-cut --pairs node1:node2
no_steps() { [[ -z $(squeue --noheader --steps) ]]; }
eventually no_steps
