/* global document */
import { execSync } from 'node:child_process';
import { hashSync } from 'bcryptjs';
import { chromium } from 'playwright-core';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { findProgram, needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
let browser;
t.teardown(async () => (await browser)?.close());
t.jobs = 2;

/** `mishaps` gathers what must never happen: an error, a dialog, or a request to another origin. */
async function open(t, daemon, hash = '', options = {}) {
  const args = ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  browser ??= chromium.launch({ executablePath: findProgram('chromium'), args });
  const page = await (await browser).newPage(options);
  t.teardown(() => page.close());
  const mishaps = [];
  page.on('console', (message) => message.type() === 'error' && mishaps.push(message.text()));
  page.on('pageerror', (error) => mishaps.push(error.message));
  page.on('dialog', (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  page.on('request', (request) => request.url().startsWith(`${daemon.web}/`) || mishaps.push(request.url()));
  await page.goto(`${daemon.web}/${hash}`);
  const shows = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
  return { page, mishaps, shows };
}

t.test('the page is served with a strict policy, and no other file is', async (t) => {
  const daemon = await startDaemon(t);
  const { headers } = await daemon.get('/');
  t.match(headers.get('content-type'), 'text/html');
  t.match(headers.get('content-security-policy'), /^default-src 'none'; script-src 'self';/);
  for (const path of ['/page/', '/page/..%2fstatus-page.js', '/page/main.ts']) {
    t.equal((await daemon.get(path)).status, 404, path);
  }
});

t.test('from empty to live, with markup staying text', needs('chromium', 'curl'), async (t) => {
  const daemon = await startDaemon(t);
  const { page, mishaps, shows } = await open(t, daemon);
  await shows('#empty', 'Waiting for the first event');
  const command = await page.textContent('#command');
  t.ok(command.startsWith(`curl ${daemon.http}/`), command);
  execSync(command, { stdio: 'ignore', env: { PATH: process.env.PATH } });
  await shows('#meter-rows', 'NOT_LEADER_OR_FOLLOWER');
  t.notOk(await page.isVisible('#empty'));

  await daemon.udp(`${JSON.stringify({ api: MARKUP, error: '<b>E\u202e', labels: { a: '<i>' } })}\n${MARKUP}`);
  await daemon.post('', { path: `/v1/producers/gateway-1` });
  for (const place of ['#meter-rows', '#apis', '#rejects code', '#chart']) await shows(place, MARKUP);
  await shows('#meter-rows', '<b>E\\u202e');
  t.match(await page.textContent('#rejects'), /malformed.*udp 127\.0\.0\.1/);
  t.equal(await page.locator('main img, main script').count(), 0);

  await shows('#losses', /malformed\s*1/);
  await shows('#received', /UDP 127\.0\.0\.1:\d+\s*2/);
  await shows('#top-metrics', /api_events_total counter\s*2/);
  await shows('#producers', 'gateway-1');
  await shows('#journal', 'healthy');
  t.equal(await page.locator('#workers .good').count(), 2);
  t.same(mishaps, []);

  await daemon.stop();
  await shows('#notices', 'meterd does not answer');
  await daemon.start();
  await shows('#health', 'Healthy');
});

t.test('many meters, on a narrow screen in the dark', needs('chromium'), async (t) => {
  const daemon = await startDaemon(t, ['--data.dir=']);
  const events = Array.from({ length: 100_000 }, (_, i) =>
    JSON.stringify({ api: `Api${i >> 1}`, error: i % 2 ? 'A_RATHER_LONG_NAME_OF_AN_ERROR' : 'NONE', count: i }),
  );
  t.equal((await daemon.post(events.join('\n'))).status, 200);
  const options = { viewport: { width: 360, height: 740 }, colorScheme: 'dark' };
  const { page, mishaps, shows } = await open(t, daemon, '#sort=count', options);
  await shows('#meter-note', 'The first 100 of 100,000 meters');
  await shows('#apis', 'Api');
  t.match(await page.textContent('#meter-rows tr'), /^Api49999.*99,999$/);
  const facts = await page.evaluate(() => ({
    elements: document.querySelectorAll('*').length,
    width: document.documentElement.scrollWidth,
    background: document.defaultView.getComputedStyle(document.body).backgroundColor,
  }));
  t.ok(facts.elements < 5000, 'the page does not grow with the meters');
  t.equal(facts.width, 360, 'nothing sticks out');
  t.ok(
    facts.background.match(/\d+/g).every((channel) => channel < 50),
    'it is dark',
  );

  await page.fill('#search', 'api12345');
  await shows('#meter-note', /^2 meters/);
  await page.check('#errors-only');
  await shows('#meter-note', /^1 meter\./);
  await until(() => page.url().endsWith('#search=api12345&errorsOnly=true&sort=count'));
  t.same(mishaps, []);
});

t.test('behind a login, the page warns of overflow', needs('chromium'), async (t) => {
  const files = { 'web.yml': `basic_auth_users: { ops: "${hashSync('secret', 4)}" }` };
  const flags = ['--web.config.file=web.yml', '--limits.max-series-per-metric=1'];
  const daemon = await startDaemon(t, flags, { files });
  const sender = setInterval(() => daemon.udp('{"api":"A","error":"E"}\n{"api":"B","error":"E"}'), 50);
  t.teardown(() => clearInterval(sender));
  const { page, shows } = await open(t, daemon, '', { httpCredentials: { username: 'ops', password: 'secret' } });
  await shows('#notices', 'A series limit is reached');
  await shows('#meter-rows', /\(no API\).*OVERFLOW/);
  t.match(await page.title(), /^Needs attention/);
  clearInterval(sender);
});
