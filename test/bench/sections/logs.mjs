import { execFile } from 'node:child_process';
import { appendFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { freePort } from '../../support/ports.mjs';
import { findProgram } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { acquaint, cell, inTurns, pick, running, TAIL_MS } from '../cells.mjs';
import { childrenWatch, cpuWatch } from '../kernel.mjs';
import { Load, PACKET_TITLES } from '../load.mjs';
import { FORMATS_FILE, LOGS } from '../log-lines.mjs';
import { options, sized, wants } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure } from '../report.mjs';
import { median, sum } from '../statistics.mjs';
import { TRAFFIC } from '../traffic-lines.mjs';
import { deliverUdp, sendUdp } from '../udp-sender.mjs';
import { COUNTERS_AND_TIMERS, SOCKETS } from './traffic.mjs';

export const about = 'CPU per log line: from a file beside mtail, and by UDP beside a tagged StatsD line';
export const needs = ['cc'];

const METERS = /^api_events_total\{.*\} (\S+)$/gm;
const FILE_LINES = sized(1_000_000, 10_000);
/** The loads that the plain reader takes get fewer lines. */
const FILE_LOADS = { combined: 1, slugs: 1, shipped: 1, pino: 1, logfmt: 0.2, regex: 0.05 };
const UDP_LOADS = { full: ['syslog', 'routes', 'slugs', 'pino', 'durations'], single: ['syslog', 'pino'] };
const UDP_RATES = { full: 200_000, single: 50_000 };
/** It cuts each path before its first id, which is less work than to replace the ids. */
const MTAIL_PROGRAM = String.raw`counter requests_total by method, path, status
/"(?P<method>[A-Z]+) (?P<path>\/[a-z-]*(?:\/v\d\/[a-z]+)?)[^"]*" (?P<status>\d{3}) / {
  requests_total[$method][$path][$status]++
}
`;

const runProgram = promisify(execFile);
const verdictOn = (counted, lines) => (counted === lines ? 'exact' : `WRONG: shows ${counted} of ${lines}`);

function writeLog(variant, lines) {
  const [path, next] = [join(scratch(), 'access.log'), LOGS[variant].open()];
  for (let left = lines; left > 0; left -= 10_000)
    appendFileSync(path, Array.from({ length: Math.min(left, 10_000) }, () => `${next().line}\n`).join(''));
  return path;
}

/** Each run has a new daemon, which has yet to learn its series. Only that daemon's start is left out. */
async function sendFile(variant, path, lines) {
  const { format, flags } = LOGS[variant];
  const files = { 'logs.yml': FORMATS_FILE };
  const peer = new Meterd({ flags: [...flags, '--logs.config=logs.yml'], files, samples: METERS });
  return running([{ peer }], async () => {
    const [daemonNs, senderNs] = [cpuWatch(peer.pid), childrenWatch()];
    const args = ['send', `--url=${peer.daemon.http}`, `--format=${format}`, '--label=service=shop', path];
    await runProgram(process.execPath, [peer.main, ...args]);
    const [daemon, sender] = [daemonNs() / lines, senderNs() / lines];
    return { ns: daemon + sender, sender, counts: verdictOn(await peer.total(), lines) };
  });
}

async function runMtail(path, lines) {
  const programs = scratch({ 'requests.mtail': MTAIL_PROGRAM });
  const args = ['-one_shot', '-one_shot_format=prometheus', '-address=127.0.0.1', '-port=0', '-logtostderr'];
  const cpuNs = childrenWatch();
  const { stdout } = await runProgram('mtail', [...args, `-progs=${programs}`, `-logs=${path}`], {
    maxBuffer: 1 << 26,
  });
  const counted = sum(Array.from(stdout.matchAll(/^requests_total\{.*\} (\S+)/gm), ([, value]) => Number(value)));
  return { ns: cpuNs() / lines, counts: verdictOn(counted, lines) };
}

async function measureFile(variant) {
  const lines = FILE_LINES * FILE_LOADS[variant];
  const path = writeLog(variant, lines);
  const readers = [{ id: 'meterd', read: () => sendFile(variant, path, lines), runs: [] }];
  if (variant === 'combined' && findProgram('mtail') && wants({ peer: 'mtail' }))
    readers.push({ id: 'mtail', read: () => runMtail(path, lines), runs: [] });
  for (let turn = 0; turn < options.repeats; turn++) for (const { read, runs } of readers) runs.push(await read());
  const bytes = statSync(path).size / lines;
  rmSync(path);
  return readers.map(({ id, runs }) => ({
    Load: variant,
    Lines: lines,
    Bytes: bytes,
    Reader: id,
    'CPU ns per line': median(runs.map(({ ns }) => ns)),
    "The sender's part": median(runs.map(({ sender }) => sender)),
    Counts: runs.find(({ counts }) => counts !== 'exact')?.counts ?? 'exact',
  }));
}

async function logCell(variant) {
  const [{ format, flags, open }, port] = [LOGS[variant], await freePort()];
  const config = { flags: [...flags, `--logs.listen=${format}=127.0.0.1:${port}`], samples: METERS };
  return cell(Meterd, 0, variant, config).map((each) => ({ ...each, port, next: open() }));
}

async function measureUdp(packet) {
  const logs = (await Promise.all(UDP_LOADS[packet].map(logCell))).flat();
  if (logs.length === 0) return [];
  const tagged = TRAFFIC.counters.open(TRAFFIC.counters.series / sized(1, 50));
  const cells = [{ peer: new Meterd({ samples: COUNTERS_AND_TIMERS }), variant: 'StatsD', next: tagged.next }, ...logs];
  const rate = UDP_RATES[packet];
  const measure = async ({ peer, load }, seconds) => {
    const cpuNs = cpuWatch(peer.pid);
    const tally = await sendUdp(peer, load, rate, seconds);
    await sleep(TAIL_MS);
    return { ...tally, ns: cpuNs() / (tally.events * (1 - tally.dropped / tally.packets)) };
  };
  const results = await running(cells, async () => {
    for (const each of cells) {
      each.peer.udpPort = each.port ?? each.peer.udpPort;
      each.load = new Load(packet, rate / sized(1, 10), each.next, SOCKETS);
      await (each.port ? deliverUdp(each.peer, each.load) : acquaint(each, each.load));
    }
    return inTurns(cells, packet, measure);
  });
  for (const { load } of cells) load.discard();
  return results.map(({ variant, load, windows, counts }) => ({
    Load: variant,
    Bytes: sum(load.packets.map(({ length }) => length)) / load.tally(0, load.packets.length).events,
    'CPU ns per line': median(windows.map(({ ns }) => ns)),
    'Times StatsD': median(windows.map(({ ns }, turn) => ns / results[0].windows[turn].ns)),
    Counts: counts,
  }));
}

export async function run(report) {
  const rows = [];
  for (const variant of Object.keys(FILE_LOADS))
    if (wants({ packet: 'batch', variant })) rows.push(...(await measureFile(variant)));
  report.table('From a file, with meterd send', rows);
  const nsOf = (Reader) => pick(rows, { Load: 'combined', Reader })['CPU ns per line'];
  report.target("Combined: share of mtail's CPU", nsOf('meterd') / nsOf('mtail'), 'at most', 0.25);

  for (const packet of Object.keys(UDP_LOADS).filter((packet) => wants({ packet }))) {
    const measured = await measureUdp(packet);
    report.table(`By UDP, ${figure(UDP_RATES[packet])} lines per second, ${PACKET_TITLES[packet]}`, measured);
    const ratio = pick(measured, { Load: 'syslog' })['Times StatsD'];
    report.target(`Combined as syslog, ${PACKET_TITLES[packet]}: times a StatsD line`, ratio, 'at most', 2);
  }
}
