/** To add a command, add a line here, and a file of its name in this folder that exports `run`. */
export const COMMANDS: ReadonlyMap<string, string> = new Map([
  ['send', 'Send files or standard input through the batching client.'],
  ['status', 'List what is costing a daemon data, and exit with 1 if anything is.'],
  ['top', 'Show a live table of meters by rate.'],
  ['series', 'List or delete the series that match a selector.'],
  ['cardinality', 'Show the largest metrics, and the labels that make them so.'],
  ['explain', 'Show what a line becomes, or why it is refused.'],
  ['tune', 'Sweep linger and batch size against a scratch daemon.'],
  ['journal', "Inspect or repair a stopped daemon's data directory."],
  ['service', 'Install the systemd units.'],
]);
