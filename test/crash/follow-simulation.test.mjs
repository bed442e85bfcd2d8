import fs from 'node:fs';
import t from 'tap';
import { LogHistory } from '../support/log-history.mjs';
import { seededRandom } from '../support/random.mjs';
import { KILL, SteppedFollower } from '../support/stepped-follower.mjs';

const HISTORIES = Number(process.env.FOLLOW_HISTORIES ?? 12);
const FIRST_SEED = Number(process.env.FOLLOW_SEED ?? 1);
const FAULTS = ['away', 'lostRequest', 'lostReply', 'killBefore', 'killAfter'];

/** The logs move on between any two of the follower's looks at the disk, as they do under another process. */
let beforeLook;
for (const name of ['statSync', 'openSync', 'readdirSync', 'readSync', 'existsSync']) {
  const original = fs[name];
  fs[name] = (...args) => {
    const action = beforeLook;
    beforeLook = undefined;
    action?.();
    beforeLook = action;
    return original(...args);
  };
}
// A kill leaves what was written, synced or not.
fs.fsyncSync = () => {};

async function simulate(seed) {
  const random = seededRandom(seed);
  const pick = (choices) => choices[Math.floor(random() * choices.length)];
  const rig = new SteppedFollower();
  const isCounted = (line) => rig.counted.includes(line);
  const logs = ['a', 'b'].map((name) => {
    const lineOf = (number) => `${name} ${number} ${'x'.repeat(number % 50)} end`;
    return new LogHistory(rig.path(`${name}.log`), random, { lineOf, isCounted });
  });
  const patterns = pick([['a.log', 'b.log'], ['*.log'], ['*']]);
  const raceChance = pick([0, 0.02, 0.1]);
  const start = () => rig.start(patterns, { maxOpenFiles: pick([1, 100, 100]) });
  rig.maxRequestBytes = pick([2000, Infinity, Infinity]);
  await start();

  let isAway = false;
  let races = 0;
  rig.fault = () => (isAway ? 'away' : random() < 0.15 ? pick(FAULTS) : 'pass');
  for (let turn = 0; turn < 120; turn++) {
    for (let steps = random() * 4; steps > 1; steps--) pick(logs).step();
    if (random() < 0.05) isAway = !isAway;
    if (random() < 0.03) rig.kill();
    beforeLook = () => random() < raceChance && races++ < 300 && pick(logs).step();
    try {
      if (rig.follower) await rig.step();
      else if (random() < 0.15) await start();
    } catch (error) {
      if (error !== KILL) throw error;
      rig.kill();
    } finally {
      beforeLook = undefined;
    }
  }
  for (const log of logs) log.finish();
  rig.fault = () => 'pass';
  if (!rig.follower) await start();
  await rig.run(3000);
  rig.kill();

  const unseen = new Set(logs.flatMap((log) => log.written));
  const extra = rig.counted.filter((line) => !unseen.delete(line));
  const losses = rig.said.filter((text) => /^(lost|in doubt):/.test(text));
  const faults = { missing: [...unseen].slice(0, 3), extra: extra.slice(0, 3), losses };
  if (Object.values(faults).flat().length === 0) return [];
  return [JSON.stringify({ seed, ...faults, patterns, raceChance, styles: logs.map((log) => log.style) })];
}

t.test('each line is sent once through random writes, rotations, lost requests and kills', async (t) => {
  const failures = [];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES; seed++) failures.push(...(await simulate(seed)));
  t.same(failures, []);
});
