import { setTimeout as sleep } from 'node:timers/promises';
import { launchBrowser, Tab } from '../../support/browser.mjs';
import { cpuWatch } from '../kernel.mjs';
import { sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { median } from '../statistics.mjs';

export const about = 'The status page at 100,000 meters: the time to show each view, and what an open tab costs';
export const needs = ['chromium'];

const METERS = sized(100_000, 2000);
const WATCH_SECONDS = sized(20, 1);
/** All meters are active, and nine in ten fail, which is the most work for every view. */
const eventOf = (i) => ({
  api: `Api${Math.floor(i / 100)}`,
  error: i % 10 ? `E${i % 10}` : 'NONE',
  labels: { service: `s${Math.floor(i / 10) % 10}` },
});
/** The address of each view, and a text that it must show. */
const VIEWS = {
  Overview: ['#window=1h', `Errors${(0.9 * METERS).toLocaleString('en')}`],
  'One API': ['#api=Api7&window=1h', 'Errors90since'],
  'Search of the meters': ['#search=api7+service%3Ds3+e5', 'Api7 E5'],
  Series: ['#view=series&metric=api_events_total', `of ${METERS.toLocaleString('en')} series`],
};

export async function run(report) {
  const [peer, browser] = [new Meterd(), await launchBrowser()];
  try {
    await peer.start();
    await peer.daemon.post(Array.from({ length: METERS }, (_, i) => JSON.stringify(eventOf(i))).join('\n'));
    const tab = new Tab(await browser.newPage(), peer.daemon.web);
    await tab.goto('#view=connect');
    const rows = [];
    for (const [View, [hash, text]] of Object.entries(VIEWS)) rows.push({ View, ...(await timeView(tab, hash, text)) });
    report.table('From a click to the whole view', rows);
    for (const row of rows) report.target(`${row.View}, ms`, row['Median ms'], 'at most', 1000);

    await tab.goto(VIEWS.Overview[0]);
    await tab.loaded();
    const open = await shareOfCore(peer.pid);
    await tab.page.close();
    const closed = await shareOfCore(peer.pid);
    report.table("The daemon's CPU, in % of a core", [{ 'Overview open': open, 'No page': closed }]);
  } finally {
    await browser.close();
    await peer.stop();
  }
}

async function timeView(tab, hash, text) {
  const timesMs = [];
  for (let turn = 0; turn < 3; turn++) {
    await tab.goto('#view=connect');
    await tab.shows('h1', 'Connect');
    timesMs.push(await tab.page.evaluate(openAndTime, hash));
  }
  const isRight = (await tab.page.textContent('.view')).includes(text);
  return { 'Median ms': median(timesMs), Counts: isRight ? 'exact' : `WRONG: no "${text}"` };
}

/** Runs in the browser, and resolves in the first frame in which no card is waiting. */
async function openAndTime(hash) {
  const { document, location, requestAnimationFrame } = globalThis;
  const startMs = performance.now();
  location.hash = hash;
  while (document.querySelector('.command, [aria-busy=true]')) await new Promise(requestAnimationFrame);
  return performance.now() - startMs;
}

async function shareOfCore(pid) {
  const spentNs = cpuWatch(pid);
  await sleep(1000 * WATCH_SECONDS);
  return spentNs() / WATCH_SECONDS / 1e7;
}
