#!/usr/bin/env bash
# Runs the chart's pods as processes of two lab guests. tests/kubernetes/chart_test.sh leaves their
# command lines, environments and files in the current directory.
# shellcheck source=tests/lab/fleet-node.sh
source "$(dirname "${BASH_SOURCE[0]}")/fleet-node.sh"
shared=$PWD
trap release_node2 EXIT
join_cluster
mkdir /run/tmp/bin
ln -s "$1" /run/tmp/bin/rdmabench
PATH=/run/tmp/bin:$PATH

# Like the server's container: IPC_LOCK is its only capability, and it alone has the token.
cp server.env /run/tmp
cat >/run/tmp/bin/in-server <<'SCRIPT'
#!/bin/sh
read -r token </run/tmp/server.env
export "$token"
ulimit -l 64
exec setpriv --bounding-set -all,+ipc_lock --no-new-privs "$@"
SCRIPT

# With no kubelet, this stands in for kubectl: it gives the API server's own list of pods, and
# carries an exec to the node over a plain connection.
cp pods.json /run/tmp
cat >/run/tmp/bin/kubectl <<'SCRIPT'
#!/bin/sh
case $* in
  *' get pods '*) exec cat /run/tmp/pods.json ;;
  *' exec --stdin --container=server server-x1 -- '*) shift 6 && exec in-server "$@" ;;
  *' exec --stdin --container=server server-x2 -- rdmabench fleet --agent') exec busybox nc node2 2424 ;;
esac
echo "kubectl: unexpected: $*" >&2
exit 1
SCRIPT
chmod +x /run/tmp/bin/{in-server,kubectl}

mapfile -t words <init.words
"${words[@]}" >/run/tmp/init.log &
eventually grep -q waiting /run/tmp/init.log
sleep 0.3
kill -0 $! || fail "the init container did not wait for MOFED"
mkdir -p /run/mellanox/drivers
mkdir -m 0 /run/tmp/hidden
ends_with 0 setpriv --bounding-set -all "${words[@]:0:3}" /run/tmp/hidden/.driver-ready
holds "a marker that may not be seen" 'not waiting.*SELinux' "$said"
: >/run/mellanox/drivers/.driver-ready
wait $!

mapfile -t words <server.words
in-server "${words[@]}" 2>/run/tmp/server.log &
eventually grep -q 'rxe1 is on port 19001' /run/tmp/server.log
if ((NODE == 2)); then
  busybox nc -ll -p 2424 -e in-server rdmabench fleet --agent &
  stay_for_node1
fi
eventually test -e node2-is-up

cp -r files /run/rdmabench
mkdir /run/tmp/results
cd /run/tmp/results
# sweep KIND POD
sweep() {
  local settings
  mapfile -t words <"$shared/$1.words"
  mapfile -t settings <"$shared/$1.env"
  env "${settings[@]}" "SWEEP=$2" "${words[@]}" "${@:3}"
}

ends_with 0 sweep job sweep-abcde
same "the Job's pairs" "it's: \"\$(HOME)\" #1|node1:eth0->node2:eth0|ok|1|4096
it's: \"\$(HOME)\" #1|node1:rxe1->node2:rxe1|ok|1|1024" \
  "$(sql rdmabench.db 'SELECT run, testbed, status, verified, mtu FROM results ORDER BY testbed')"
holds "the report" node2 "$(<report/index.html)"

# The first night has a pod that is not ready.
ends_with 1 sweep nightly nightly-fghij --pairs node3:node1 --rails eth0
holds "the CronJob's gate" '^\+ rdmabench check --tag fleet=nightly-fghij' "$said"
holds "the CronJob's verdict" 'Fleet nightly-fghij, 3 nodes, 2 pairs: 1 unreachable node' "$said"
same "the sweeps after pruning" nightly-fghij "$(sql rdmabench.db "SELECT DISTINCT tags ->> 'fleet' FROM runs")"

# As on GKE, where the driver is in a directory that the dynamic linker does not search.
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount -t tmpfs none /usr/local; mkdir -p /usr/local/nvidia/lib64
  cp "$0" /usr/local/nvidia/lib64; rdmabench doctor --snapshot /run/tmp/gke || true' \
  "${1%/*}/tests/doubles/libcuda.so.1" >/dev/null
holds "GKE's libcuda" 'cuda.result[^a-z0-9]*0' "$(grep -rh cuda.result /run/tmp/gke)"

ends_with 3 rdmabench run /run/rdmabench/scenario.json --server node2:19000
holds "a client without the token" 'a token is needed' "$said"
