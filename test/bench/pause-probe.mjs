// Preloaded into a daemon, this times how long its main thread goes without a turn of the event loop. On SIGUSR2 it
// writes the longest such pause since the last signal to stderr, in milliseconds.
import { openSync, readSync, writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

function watch() {
  const [file, bytes] = [openSync('/proc/thread-self/schedstat'), Buffer.alloc(128)];
  // The time that the thread waited for a core is left out, because that is not the daemon's doing.
  const waitedMs = () => bytes.toString('latin1', 0, readSync(file, bytes, 0, bytes.length, 0)).split(' ')[1] / 1e6;
  const clockMs = () => {
    for (;;) {
      const [before, nowMs] = [waitedMs(), performance.now()];
      if (waitedMs() === before) return nowMs - before;
    }
  };
  let [lastMs, longestMs] = [clockMs(), 0];
  const note = () => {
    const nowMs = clockMs();
    longestMs = Math.max(longestMs, nowMs - lastMs);
    lastMs = nowMs;
  };
  setInterval(note, 1).unref();
  process.on('SIGUSR2', () => {
    note();
    writeSync(2, `longest pause: ${longestMs}\n`);
    longestMs = 0;
  });
}

if (isMainThread) watch();
