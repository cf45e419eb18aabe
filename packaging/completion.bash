# shellcheck shell=bash
_rdmabench() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local commands command='' word choices=() options=()
  commands=$(_rdmabench_commands)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -n $command || " $commands " != *" $word "* ]] || command=$word
  done
  read -ra options < <(_rdmabench_options "$command")
  # With no choices, bash offers file names.
  if [[ $previous == -d || $previous == --device ]]; then
    for word in /sys/class/infiniband/*; do [[ ! -e $word ]] || choices+=("${word##*/}"); done
  elif [[ $previous == --db ]]; then
    choices=()
  elif [[ -z $command ]]; then
    choices=("$commands" --help --version)
  elif [[ $current == -* ]]; then
    choices=("${options[@]}")
  elif [[ $previous == "$command" && $command =~ ^(plan|run|fleet)$ ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$(_rdmabench_scenarios)" -- "$current")
    ((${#COMPREPLY[@]} == 0)) || mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$current")
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$current")
}
complete -o default -F _rdmabench rdmabench
