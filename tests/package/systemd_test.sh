#!/usr/bin/env bash
# Checks the installed unit of `serve` with systemd's own parser, and then runs its command line as
# systemd would, on the mlx5 emulator. No systemd is started.
#
#   tests/package/systemd_test.sh BUILD_DIRECTORY
# shellcheck source=tests/fleet/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/../fleet/checks.sh"
build=$1
enter_scratch
server=''
trap '[[ -z $server ]] || kill "$server"; rm -rf "$scratch"' EXIT

ends_with 0 cmake --install "$build" --prefix "$PWD/usr"
unit=usr/lib/systemd/system/rdmabench-serve.service
setting() { sed -n "s/^$1=//p" "$unit"; }

# systemd-analyze wants the program to exist, and only warns of a key or a value that is wrong.
sed "s|^ExecStart=rdmabench |ExecStart=\"$PWD/usr/bin/rdmabench\" |" "$unit" >rdmabench-serve.service
ends_with 0 systemd-analyze verify --man=no ./rdmabench-serve.service
! grep rdmabench <<<"$said" || fail "systemd-analyze has warnings"
same "the limit on locked memory" infinity "$(setting LimitMEMLOCK)"
same "what would hide the NIC or the GPU" '' "$(setting '\(PrivateDevices\|PrivateNetwork\|DevicePolicy\)')"
same "the token" file:/etc/rdmabench/token "$(setting StandardInput)"

make_token=$(sed -n "s|^#  *sudo sh -c '\(.*\)/etc/rdmabench/token'$|\1token|p" "$unit")
sh -c "$make_token"
holds "a new token" '^600 [0-9a-f]{32}$' "$(stat -c %a token) $(<token)"

emulated=(env "PATH=$PWD/usr/bin:$PATH" "LD_LIBRARY_PATH=$build/bench" LD_PRELOAD=libmlx5_emulator.so 'MLX5_EMULATOR=blind,polled')
RDMABENCH_SERVE_OPTIONS='--bind 127.0.0.1 --port 0' "${emulated[@]}" sh -c "exec $(setting ExecStart)" <token &>journal &
server=$!
eventually grep -q listening journal
client=("${emulated[@]}" rdmabench run --server "$(sed -n 's/.*listening on //p' journal)"
  --where kind=bw --where memory=host --set verify=false --set warmup=0 --set duration=1ms)
ends_with 3 "${client[@]}"
holds "a client without the token" 'a token is needed' "$said"
ends_with 0 "${client[@]}" --token-file token
! grep -Ff token journal || fail "the token is in the journal"

kill -TERM "$server"
wait "$server" || fail "systemd would take a stop for a failure"
server=''
