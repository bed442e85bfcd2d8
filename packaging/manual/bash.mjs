/** Returns the completion for bash. It needs nothing of the package bash-completion. */
export function bashCompletion({ daemon, commands }) {
  const cases = commands.map(({ name, actions, flags, takesSettings }) =>
    branch(name, actions, takesSettings ? [...flags, ...daemon.flags] : flags),
  );
  const names = commands.map(({ name }) => name);
  return `# Completion of meterd for bash.
_meterd() {
  local word=\${COMP_WORDS[COMP_CWORD]} flag=\${COMP_WORDS[COMP_CWORD - 1]} command= words flags values=none
  # bash splits --flag=value into three words.
  if [[ $word == = ]]; then word=; elif [[ $flag == = ]]; then flag=\${COMP_WORDS[COMP_CWORD - 2]}; fi
  ((COMP_CWORD > 1)) && command=\${COMP_WORDS[1]}
  case $command in
${[...cases, branch('*', names, daemon.flags)].join('\n')}
  esac

  # Where there is no reply, bash offers files.
  COMPREPLY=()
  case $values in
    files) ;;
    none)
      if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$word")
      elif ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && $command != -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
      fi
      ;;
    *)
      compopt +o default 2>/dev/null
      mapfile -t COMPREPLY < <(compgen -W "$values" -- "$word")
      ;;
  esac
}
complete -o default -F _meterd meterd
`;
}

/** Sets the words that may come first, the flags, and the values of the flag before the cursor. */
function branch(pattern, words, flags) {
  const values = flags
    .filter(({ value }) => value)
    .map(
      ({ names, choices, takesPath }) => `        ${names[0]}) values='${takesPath ? 'files' : choices.join(' ')}' ;;`,
    );
  return [
    `    ${pattern})`,
    `      words='${words.join(' ')}'`,
    `      flags='${[...new Set(flags.flatMap(({ names }) => names))].join(' ')}'`,
    '      case $flag in',
    ...values,
    '      esac',
    '      ;;',
  ].join('\n');
}
