# shellcheck shell=bash
# The user's cache of what takes long to download or unpack. Any part of it may be deleted.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdmabench

# cache_entry NAME INPUT...: prints the path of an entry, which changes whenever an input does.
cache_entry() { echo "$cache/$1-$(sha256sum <<<"${*:2}" | cut -c1-12)"; }

# make_once DIRECTORY COMMAND...: runs the command in a new, empty DIRECTORY, unless it has succeeded
# there before. Do not call this in a condition, where bash would ignore the command's failures.
make_once() {
  local directory=$1
  [[ ! -e $directory/.complete ]] || return 0
  mkdir -p "${directory%/*}"
  (
    flock 9
    [[ ! -e $directory/.complete ]] || exit 0
    echo "Making $directory (once)"
    rm -rf "$directory"
    mkdir "$directory"
    cd "$directory" || exit
    "${@:2}"
    : >"$directory/.complete"
  ) 9>"$directory.lock" >&2
}
