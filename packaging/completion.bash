# Completion for fenceline in bash, and in zsh after `autoload bashcompinit && bashcompinit`.
# It asks the program itself, so it is never out of date.
# shellcheck shell=bash

_fenceline_words() {
  local program=$1 command=$2 typed=$3
  if [ "$COMP_CWORD" = 1 ]; then
    "$program" --help | awk '/^  [a-z]/ { print $1 }'
  elif [[ $typed == -* ]]; then
    "$program" "$command" --help 2>/dev/null | grep -oE '^  (-. \[ )?--[a-z-]+' | grep -oE -- '--.*'
  elif [[ " model run emit check fix optimize compiler sweep list " == *" $command "* ]]; then
    "$program" list | awk '/^  / { print $1 }'
    compgen -f -- "$typed"
  fi
}

_fenceline() {
  local typed=${COMP_WORDS[COMP_CWORD]} word
  COMPREPLY=()
  while IFS= read -r word; do
    if [[ $word == "$typed"* ]]; then COMPREPLY+=("$word"); fi
  done < <(_fenceline_words "${COMP_WORDS[0]}" "${COMP_WORDS[1]}" "$typed")
}

complete -o default -o filenames -F _fenceline fenceline
