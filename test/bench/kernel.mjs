// What Linux tells of a process and of a UDP port.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { sum } from './statistics.mjs';

export const MIB = 2 ** 20;

/** What `read` gives, or `fallback` if the thread or process has ended meanwhile. */
function unlessGone(read, fallback) {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return fallback;
    throw error;
  }
}

const text = (path) => unlessGone(() => readFileSync(path, 'latin1'), '');
const threads = (pid) => unlessGone(() => readdirSync(`/proc/${pid}/task`), []).map((id) => `/proc/${pid}/task/${id}`);

function family(pid) {
  const children = threads(pid).flatMap((thread) => text(`${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap(family)];
}

/** Starts a stopwatch on all threads of `pid` and its children. The function returned reads it, in ns of CPU. */
export function cpuWatch(pid) {
  const read = (thread) => [thread, Number(text(`${thread}/schedstat`).split(' ')[0])];
  const readAll = () => family(pid).flatMap(threads).map(read);
  const before = new Map(readAll());
  return () => sum(readAll().map(([thread, ns]) => Math.max(0, ns - (before.get(thread) ?? 0))));
}

/** Starts a stopwatch on this process' children that end from now on. The function returned reads it, in ns of CPU. */
export function childrenWatch() {
  const [USER, SYSTEM, NS_PER_TICK] = [13, 14, 1e7];
  const read = () => {
    const fields = text('/proc/self/stat').split(') ').at(-1).split(' ');
    return NS_PER_TICK * (Number(fields[USER]) + Number(fields[SYSTEM]));
  };
  const before = read();
  return () => read() - before;
}

/** The function returned gives the share of the machine's time since this call that its host gave to others. */
export function stealWatch() {
  const STEAL = 7;
  const read = () => text('/proc/stat').split(/\s+/, 9).slice(1).map(Number);
  const before = read();
  return () => {
    const ticks = read().map((now, at) => now - before[at]);
    return ticks[STEAL] / sum(ticks);
  };
}

function statusBytes(pid, field) {
  const pattern = new RegExp(`^${field}:\\s+(\\d+) kB`, 'm');
  return 1024 * sum(family(pid).map((member) => Number(pattern.exec(text(`/proc/${member}/status`))?.[1] ?? 0)));
}

export function residentBytes(pid) {
  return statusBytes(pid, 'VmRSS');
}

/** The most that `pid` has had resident since it started, or since `peakWatch`. */
export function highestBytes(pid) {
  return statusBytes(pid, 'VmHWM');
}

/** The function returned gives the most that `pid` has had resident since this call. */
export function peakWatch(pid) {
  const RESET_PEAK = '5';
  writeFileSync(`/proc/${pid}/clear_refs`, RESET_PEAK);
  return () => highestBytes(pid);
}

/** The sockets bound to a loopback UDP `port`: how many, the bytes that wait in them, the datagrams they dropped. */
export function udpPort(port) {
  const address = `0100007F:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const rows = text('/proc/net/udp')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[1] === address);
  return {
    sockets: rows.length,
    queuedBytes: sum(rows.map((row) => parseInt(row[4].split(':')[1], 16))),
    dropped: sum(rows.map((row) => Number(row.at(-1)))),
  };
}

/** What a socket gets when it asks for 8 MiB, as every receiver here does. */
export function readBufferBytes() {
  return Math.min(8 * MIB, Number(readFileSync('/proc/sys/net/core/rmem_max', 'latin1')));
}
