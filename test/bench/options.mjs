import { parseArgs } from 'node:util';

export const USAGE = `Usage: npm run bench -- [SECTION...] [OPTION...]

  --list           Name the sections. All of them run if none is given.
  --quick          Small and short, to see that everything runs. The figures mean nothing.
  --out DIR        Write results.md and cpu-per-event.svg there.
  --repeats N      Windows per cell, of which the median is shown (default 3).
  --seconds N      Length of a window; whole seconds hold each periodic job equally often (default 1).
  --node=FLAG      Pass a flag to the Node that runs meterd. Repeats.
  --main=FILE      Run another build of meterd, such as an earlier release, by the file of its command.
  --against=FILE   Run another build in turns with this one, in the sections traffic, udp, http, memory and pauses.
  --flag=FLAG      Pass a flag to meterd. Repeats.

Each of these takes a list with commas, and leaves out the cells that differ:
  --peer           meterd, collectd, netdata, baseline, bare, floor, mtail
  --series         200, 17010, 100000, 1000000
  --packet         full (1,432 bytes), single (one line), batch (HTTP)
  --variant        dotted, tagged, json, timer, mapped, no-journal, or a load of the section limit;
                   in the section traffic: counters, mixed, shuffled, many, json, overflow, broken;
                   in the section http: one-event, large, largest, large-udp, good, braces, cut-json, bad-statsd;
                   in the section rules: no-rules, labels-drop, labeldrop, twenty-rules, small-sets, large-sets;
                   in the section logs: combined, syslog, routes, slugs, shipped, pino, durations, logfmt, regex;
                   in the section streams: counters, levels, histograms;
                   in the section otlp: spans, spans-grpc, spans-paths, spans-json, sums, histograms, new-streams, processes;
                   in the section client: mark, requests;
                   in the section pauses: few-apis, many-apis

To profile one cell:
  npm run bench -- udp --peer meterd --series 200 --packet full --node=--cpu-prof --node=--cpu-prof-dir=$PWD/profiles`;

export function refuse(message) {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function parse() {
  const [flag, text, texts] = [{ type: 'boolean' }, { type: 'string' }, { type: 'string', multiple: true }];
  const switches = {
    help: flag,
    list: flag,
    quick: flag,
    out: text,
    main: text,
    against: text,
    repeats: text,
    seconds: text,
  };
  const options = { ...switches, node: texts, flag: texts, peer: text, series: text, packet: text, variant: text };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = parse();

function positive(name, fallback) {
  const number = Number(values[name] ?? fallback);
  return number > 0 && number <= 600 ? number : refuse(`--${name} takes a number above 0, up to 600.`);
}

export const options = {
  node: [],
  flag: [],
  ...values,
  sections: positionals,
  repeats: positive('repeats', values.quick ? 1 : 3),
  seconds: positive('seconds', values.quick ? 0.2 : 1),
};

/** Whether the filters let a cell through. It names those of peer, series, packet and variant that it has. */
export function wants(cell) {
  return Object.entries(cell).every(([key, value]) => options[key]?.split(',').includes(String(value)) ?? true);
}

/** `full`, or with --quick `small`. */
export function sized(full, small) {
  return options.quick ? small : full;
}
