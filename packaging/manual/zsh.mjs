/** Returns the completion for zsh, as a file for its `fpath`. */
export function zshCompletion({ daemon, commands }) {
  const cases = commands.map(({ name, actions, flags, takesSettings }) => {
    const specs = [
      ...flags.flatMap(flagSpecs),
      ...(takesSettings ? ['$settings'] : []),
      ...(actions.length > 0 ? [quote(`1:action:(${actions.join(' ')})`)] : []),
      quote('*:file:_files'),
    ];
    return `  ${name})\n    shift words\n    ((CURRENT--))\n    _arguments ${specs.join(' \\\n      ')}\n    ;;`;
  });
  const isSetting = ({ names }) => !['--help', '--version'].includes(names[0]);
  return `#compdef meterd
local -a commands settings
commands=(
  ${commands.map(({ name, summary }) => quote(`${name}:${summary}`)).join('\n  ')}
)
settings=(
  ${daemon.flags.filter(isSetting).flatMap(flagSpecs).join('\n  ')}
)

if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
  _describe command commands
  return
fi
case $words[2] in
${cases.join('\n')}
  *)
    _arguments $settings ${daemon.flags
      .filter((flag) => !isSetting(flag))
      .flatMap(flagSpecs)
      .join(' ')}
    ;;
esac
`;
}

/** The star lets a flag be offered again, since some repeat. A description is cut to its first sentence. */
function flagSpecs({ names, description, value, choices, takesPath }) {
  const summary = description.split(/\.(?: |$)/)[0].replace(/[\\[\]:]/g, '\\$&');
  const action = takesPath ? '_files' : choices.length > 0 ? `(${choices.join(' ')})` : ' ';
  return names.map((name) => quote(value ? `*${name}=[${summary}]:${value}:${action}` : `${name}[${summary}]`));
}

function quote(text) {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
