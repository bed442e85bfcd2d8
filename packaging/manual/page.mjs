/** Returns meterd(1), in roff. */
export function manualPage({ version, description, epochSeconds }, { daemon, commands }) {
  const date = new Date(epochSeconds * 1000).toISOString().slice(0, 10);
  return String.raw`.TH METERD 1 ${date} "meterd ${version}" "User Commands"
.nh
.ad l
.SH NAME
meterd \- ${escape(description[0].toLowerCase() + description.slice(1))}
.SH SYNOPSIS
.B meterd
[options]
${commands.map(({ name, usage }) => `.br\n.B meterd ${name}\n${escape(usage)}`).join('\n')}
.SH DESCRIPTION
With no command, meterd runs the daemon.
It takes events, StatsD lines, logs and OpenTelemetry, keeps their totals in a journal, and serves them to Prometheus.
.SH OPTIONS
Sizes are written like 1048576 or 16MiB, durations like 5ms or 1m30s,
and addresses like 127.0.0.1:9125, or :9125 for every interface.
An empty address turns its listener off.
${daemon.flags.map(flagEntry).join('\n')}
.SH COMMANDS
${commands.map(commandSection).join('\n')}
.SH ENVIRONMENT
The option \fB\-\-a.b\-c\fR is also the variable \fBMETERD_A_B_C\fR and the key \fBa.b\-c\fR in the config file,
in that order of precedence.
.SH SIGNALS
SIGHUP reloads the configuration.
SIGTERM and SIGINT stop the daemon, once it has written all that it received.
.SH FILES
.TP
.I /etc/meterd/meterd.yml
The settings of the systemd service.
.TP
.I /etc/meterd/secrets/
Files that only root and the service can read.
.TP
.I /var/lib/meterd/
The service's journal.
.SH SEE ALSO
The whole manual is in \fIshare/doc/meterd\fR, under \fI/usr\fR or in the tarball's folder.
`;
}

function commandSection({ name, summary, usage, description, flags, takesSettings }) {
  return [
    `.SS "meterd ${name} ${escape(usage)}"`,
    ...(description || summary).split('\n\n').map(paragraph),
    ...(takesSettings ? [".PP\nIt takes the daemon's options too."] : []),
    ...flags.filter(({ names }) => !names.includes('--help')).map(flagEntry),
  ].join('\n');
}

/** An indented paragraph is a table or an example, whose lines stay as they are. */
function paragraph(text) {
  return text.startsWith(' ') ? `.PP\n.nf\n${escape(text)}\n.fi` : `.PP\n${escape(text)}`;
}

function flagEntry({ term, description }) {
  return `.TP\n\\fB${escape(term)}\\fR\n${escape(description)}`;
}

/** roff would make typographic signs of some characters, and a request of a line that starts with a dot. */
function escape(text) {
  const signs = { '\\': '\\e', '-': '\\-', "'": '\\(aq', '"': '\\(dq', '`': '\\(ga', '~': '\\(ti', '^': '\\(ha' };
  return text.replace(/[\\'"`~^-]/g, (sign) => signs[sign]).replace(/^\./gm, '\\&.');
}
