/* global document */
import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createSocket } from 'node:dgram';
import { hashSync } from 'bcryptjs';
import t from 'tap';
import { launchBrowser, REMOTE_NAME, Tab } from '../support/browser.mjs';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { effort } from '../support/effort.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const MARKUP = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';
const PHONE = { width: 360, height: 740 };
const DESKTOP = { width: 1280, height: 720 };
/** Makes SIGUSR2 move the clock of the recent counts on by a minute. */
const SKIP_A_MINUTE = `process.on('SIGUSR2', () =>
  Object.defineProperty(performance, 'timeOrigin', { value: performance.timeOrigin + 60_000, configurable: true }))`;
let browser;
t.teardown(async () => (await browser)?.close());
t.jobs = 2;

async function open(t, origin, options = {}) {
  const page = await (await (browser ??= launchBrowser())).newPage(options);
  t.teardown(() => page.close());
  return new Tab(page, origin);
}

const linesOf = (...events) => events.map((event) => JSON.stringify(event)).join('\n');

/** Changes what `route` answers, for a state that takes too long to reach or needs a second machine. */
function rewrite(tab, daemon, route, change) {
  return tab.page.route(`**${route}?*`, async (call) => {
    const { body } = await daemon.get(call.request().url().slice(tab.origin.length));
    await call.fulfill({ json: change(body) });
  });
}

async function sendFrom(address, daemon, text) {
  const socket = createSocket('udp4').bind(0, address);
  await new Promise((resolve) => socket.send(text, daemon.statsdPort, '127.0.0.1', resolve));
  socket.close();
}

t.test('the page is served with a strict policy, and no other file is', async (t) => {
  const daemon = await startDaemon(t);
  const { headers } = await daemon.get('/');
  t.match(headers.get('content-type'), 'text/html');
  t.match(
    headers.get('content-security-policy'),
    /^default-src 'none'; script-src 'self' 'sha256-\S+'; style-src 'self';/,
  );
  for (const path of ['/page/', '/page/..%2fstatus-page.js', '/page/main.tsx', '/page/lib/', '/page/lib/pino.js']) {
    t.equal((await daemon.get(path)).status, 404, path);
  }
});

t.test('an incident', needs('chromium'), async (t) => {
  const flags = ['--web.trace-url=https://traces.example/t/%7BtraceId%7D?view=1', '--events.keep-messages'];
  const command = [process.execPath, '--require=./skip.cjs', MAIN];
  const daemon = await startDaemon(t, flags, { command, files: { 'skip.cjs': SKIP_A_MINUTE } });
  const six = { a: '1', b: '1', c: '1', d: '1', e: '1', f: '1' };
  const pay = (zone) => ({ api: 'POST /pay', labels: { service: 'shop', zone } });
  await daemon.post(linesOf({ ...pay('eu'), error: 'NONE', count: 860 }));
  await daemon.post(
    linesOf(
      { ...pay('eu'), error: '503', count: 40, trace_id: TRACE_ID, message: MARKUP },
      { ...pay('us'), error: '503', count: 100, trace_id: TRACE_ID, message: MARKUP },
      { api: 'POST /pay/later', error: '503', count: 2, trace_id: '"/../x?a=$&#' },
      { api: 'Fetch', error: 'NONE', count: 9000, labels: { broker: '2' } },
      { api: 'Fetch', error: 'SLOW', count: 200, labels: { broker: '3' } },
      ...['left', 'right'].map((g) => ({ api: 'Wide', error: 'NONE', labels: { ...six, g } })),
      { api: MARKUP, error: '<b>E\u202e', labels: { a: '<i>\u200b', long: 'x'.repeat(300) } },
    ),
  );
  await daemon.post('depth:7|g|#queue:mail\ndepth:0.00025|g|#queue:a"b\\c\ntook:250|ms');
  const point = {
    count: '3',
    sum: 7,
    explicitBounds: [0.5, 10],
    bucketCounts: ['1', '2', '0'],
    timeUnixNano: `${Date.now()}000000`,
  };
  const metrics = [{ name: 'cart.items', histogram: { aggregationTemporality: 1, dataPoints: [point] } }];
  const otlp = JSON.stringify({ resourceMetrics: [{ scopeMetrics: [{ metrics }] }] });
  await daemon.post(otlp, { path: '/v1/metrics', headers: { 'content-type': 'application/json' } });
  await daemon.post('', { path: '/v1/producers/gateway-1' });
  const longLine = JSON.stringify({ api: 'A', error: 'E', labels: { pad: 'x'.repeat(400) }, count: -3 });
  await sendFrom('127.0.0.2', daemon, `${MARKUP}\njobs:1\u200b2|c\n${longLine}`);
  await until(async () => (await daemon.get('/v1/rejects')).body.rejects.length === 3);
  for (let i = 0; i < 4; i++) await daemon.udp('noise\n'.repeat(100));

  const tab = await open(t, daemon.web, { viewport: DESKTOP });
  const { page } = tab;

  await t.test('the overview has true ratios, and leads to an API, its error and a trace', async (t) => {
    await tab.goto();
    await tab.loaded();
    t.same((await tab.rows('#by-errors')).slice(0, 2), [
      ['Fetch', '200', '9,200', '2.17%'],
      ['POST /pay', '140', '1,000', '14%'],
    ]);
    t.same((await tab.rows('#by-ratio'))[0], ['POST /pay/later', '2', '2', '100%']);
    await tab.shows('#newest tr', /POST \/pay 503 new.*140$/);
    await tab.shows('.tiles > div', /^New errors4first/);
    await page.click('.switch >> text=1 hour');

    await (await tab.shows('#by-ratio td', '14%')).click();
    await tab.shows('.tiles', /Errors140.*Ratio14%of 1,000 events.*First error.*at \d\d:\d\d:\d\d.*Last error/);
    t.equal(tab.hash, '#api=POST+%2Fpay&window=1h', 'a whole row is a link, to exactly that API');
    await tab.loaded();
    t.same(await tab.rows('#split'), [
      ['shop', '140', '14%'],
      ['us', '100', '100%'],
      ['eu', '40', '4.44%'],
    ]);
    await page.click('#errors a');
    await tab.shows('h1', 'POST /pay 503');
    await tab.shows('#samples li', 'from 127.0.0.1');
    t.equal(await page.getAttribute('.trace a', 'href'), `https://traces.example/t/${TRACE_ID}?view=1`);
    await page.click('text=Meters with all their labels');
    await tab.shows('#meters h2', /^2 meters/);

    for (const title of [/^POST \/pay 503$/, /^POST \/pay\s*$/, 'Overview']) {
      await page.goBack();
      await tab.shows('h1', title);
    }
    await tab.goto('#error=503');
    await tab.shows('#samples', 'POST /pay/later');
    t.equal(
      await page.getAttribute('.trace a[href*="%22"]', 'href'),
      'https://traces.example/t/%22%2F..%2Fx%3Fa%3D%24%26%23?view=1',
    );
    await tab.shows('#errors tr', 'POST /pay/later');
    await tab.goto('#api=post%20/pay&error=503');
    await tab.shows('#unknown', 'no such event');
  });

  await t.test('the keyboard reaches an API and reads its chart', async (t) => {
    await tab.goto('#window=1h');
    await tab.loaded();
    const press = async (key, selector) => {
      for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
        if (presses > 40) throw new Error(`Tab does not reach ${selector}`);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press(key);
    };
    await press('Enter', '#by-errors tr:nth-child(2) a');
    await tab.shows('#chart .legend', /503140/);
    await press('Home', '#chart .chart');
    await tab.shows('#chart .legend', /503–/);
    t.match(await page.getAttribute('#chart .chart', 'aria-valuetext'), /^\d\d:\d\d: not counted$/);
  });

  await t.test("a time at the chart's right edge is drawn whole, and stays there when the theme changes", async (t) => {
    const wide = await open(t, daemon.web, { viewport: { width: 1100, height: 720 }, timezoneId: 'UTC' });
    await rewrite(wide, daemon, '/v1/history', (history) => ({ ...history, end: '2020-01-01T20:00:00.000Z' }));
    await wide.page.addInitScript(() => {
      const { prototype } = globalThis.CanvasRenderingContext2D;
      const { fillText } = prototype;
      prototype.fillText = function (text, x, y) {
        if (text === '20:00') globalThis.spare = { pixels: this.canvas.width - x - this.measureText(text).width / 2 };
        fillText.call(this, text, x, y);
      };
    });
    await wide.goto();
    const drawn = () => until(() => wide.page.evaluate(() => globalThis.spare));
    const { pixels } = await drawn();
    t.ok(pixels >= 0, `${pixels} pixels to spare`);
    await wide.page.evaluate(() => delete globalThis.spare);
    await wide.page.emulateMedia({ colorScheme: 'dark' });
    t.same(await drawn(), { pixels });
  });

  await t.test("the meters can be told apart, and the filter's example finds one", async (t) => {
    await tab.goto('#search=wide');
    await tab.shows('#meters h2', /^2 meters/);
    t.same((await tab.rows('#meters')).map(([name]) => name.split('f=1')[1]).sort(), ['g=left', 'g=right']);
    await page.fill('#search', await page.getAttribute('#search', 'placeholder'));
    await tab.shows('#meters h2', /^1 meter /);
    t.match((await tab.rows('#meters'))[0][0], /^Fetch NONE broker=2$/);
    await tab.goto('#search=fetch&errorsOnly=1');
    await tab.shows('#meters td', 'Fetch SLOW');
    t.equal(await page.inputValue('#search'), 'fetch');
    t.equal((await tab.rows('#meters')).length, 1);
  });

  await t.test('the explorer has every kind of series, and narrows by a value', async (t) => {
    await page.click('nav >> text=Series');
    await (await tab.shows('#metrics a', 'depth')).click();
    await tab.shows('#labels', /queue 2 values/);
    await (await tab.shows('#labels a', 'a"b\\c')).click();
    await until(async () => (await tab.rows('#series')).length === 1);
    t.same(await tab.rows('#series'), [['queue=a"b\\c', 'gauge', '0.00025']]);
    await page.click('text=All metrics');
    await tab.shows('#metrics', 'took');
    await page.fill('#match', 'took{');
    await page.keyboard.press('Enter');
    await tab.shows('#series', 'of the selector');
    await page.fill('#match', ' took ');
    await page.keyboard.press('Enter');
    await tab.shows('#series', /count 1sum 0.25mean 0.25p50 0.2/);
    await tab.goto('#view=series&metric=cart_items');
    await tab.shows('#series', /histogramcount 3sum 7.*≤ 0.5: 1≤ 10: 3≤ \+Inf: 3/);
    await tab.goto('#view=series&match=cart_items');
    await (await tab.shows('#series tr:has(td > a) summary', 'Buckets')).click();
    await tab.shows('#series details[open]', 'Buckets');
    t.match(page.url(), /match=cart_items$/, 'opening the buckets does not follow the row');
  });

  await t.test('a quiet sender keeps its bad lines, and their faults can be seen', async (t) => {
    await page.click('nav >> text=Bad lines');
    await tab.shows('#malformed li', /127\.0\.0\.1 over udp.*noise/);
    await tab.shows('#malformed li', /127\.0\.0\.2 over udp.*<img src=x/);
    await tab.shows('#malformed h2', '401 lines');
    await tab.shows('#bad_value mark', 'U+200B');
    t.match(await page.textContent('#negative_counter .line'), /^….*x"},"count":-3}$/);
    t.match(await page.textContent('#negative_counter mark'), /-3$/);
  });

  await t.test('every view keeps markup as text, fits a phone, and passes axe in light and dark', async (t) => {
    const markup = new URLSearchParams({ api: MARKUP });
    for (const [hash, text] of [
      ['#', MARKUP],
      [`#${markup}`, '<b>EU+202E'],
      ['#api=POST+/pay&error=503', MARKUP],
      ['#view=meters&errorsOnly=true', 'a=<i>U+200B'],
      ['#view=series', 'api_events_total'],
      ['#view=series&metric=api_events_total', MARKUP],
      ['#view=bad-lines', MARKUP],
      ['#view=daemon', 'gateway-1'],
      ['#view=connect', 'OTEL_'],
    ]) {
      await tab.goto(hash);
      await tab.shows('.view', text);
      await tab.loaded();
      t.same(await tab.violations(), [], `${hash} in light`);
      await Promise.all([page.emulateMedia({ colorScheme: 'dark' }), page.setViewportSize(PHONE)]);
      t.same(await tab.violations(['color-contrast', 'link-in-text-block', 'target-size']), [], `${hash} in dark`);
      const facts = await page.evaluate(() => ({
        width: document.documentElement.scrollWidth,
        background: document.defaultView.getComputedStyle(document.body).backgroundColor,
        injected: document.querySelectorAll('main :is(img, script)').length,
      }));
      t.same(facts, { width: PHONE.width, background: 'rgb(15, 18, 24)', injected: 0 });
      await Promise.all([page.emulateMedia({ colorScheme: 'light' }), page.setViewportSize(DESKTOP)]);
    }
    t.same(tab.mishaps, []);
  });

  await t.test('a reader on another machine gets its name, and is told how to see what is hidden', async (t) => {
    const remote = await open(t, daemon.web.replace('127.0.0.1', REMOTE_NAME));
    await rewrite(remote, daemon, '/v1/status', (status) => ({ ...status, reader: { trusted: false } }));
    await remote.goto('#view=connect');
    await remote.shows('#opentelemetry', `ENDPOINT=http://${REMOTE_NAME}:${daemon.httpPort}`);
    await remote.shows('#opentelemetry', `--http.listen-address=:${daemon.httpPort}`);
    t.notMatch(await remote.page.textContent('main'), '127.0.0.1');
    for (const hash of ['#view=bad-lines', '#api=Fetch']) {
      await remote.goto(hash);
      await remote.shows(
        hash.includes('api') ? '#samples' : '.hidden-note',
        /hidden from you.*ssh -L.*--web\.config\.file/,
      );
    }
    await remote.page.close();
  });

  await t.test('an API that goes silent leaves the last minute, and stays in the hour', async (t) => {
    await page.goto('about:blank');
    // Events get their time at the meters' next tick, which also gives them a rate.
    await until(async () => (await daemon.get('/v1/meters')).body.meters.every(({ m1Rate }) => m1Rate > 0), 'a tick');
    const skipsTheWait = effort(true, false);
    if (skipsTheWait) daemon.process.kill('SIGUSR2');
    await until(async () => (await daemon.get('/v1/apis?window=1m')).body.total === 0, 'a silent minute', 90_000);
    await tab.goto('#window=1m');
    await tab.shows('#by-ratio', 'No API has had an event');
    await page.click('.switch >> text=1 hour');
    await tab.shows('#by-ratio tr', 'POST /pay/later');
    t.same((await tab.rows('#by-ratio'))[0], ['POST /pay/later', '2', '2', '100%']);
  });
});

t.test('from empty to live, through a freeze and a restart', needs('chromium', 'curl'), async (t) => {
  const daemon = await startDaemon(t);
  const tab = await open(t, daemon.web);
  const { page } = tab;
  await tab.goto();
  await tab.shows('h1', 'Waiting for the first event');
  t.same(await page.locator('h2').allInnerTexts(), ['Events', 'StatsD', 'Access logs', 'OpenTelemetry']);
  execSync(await page.textContent('#events code'), { stdio: 'ignore', env: { PATH: process.env.PATH } });
  await tab.shows('#newest', 'Checkout CARD_DECLINED');
  await tab.shows('#by-ratio', '100%');
  await tab.shows('#health', 'Daemon healthy');

  daemon.process.kill('SIGSTOP');
  const isAsk = (path) => path.startsWith('/v1/status');
  const asksBefore = tab.requests.filter(isAsk).length;
  await tab.shows('#notices', /does not answer: it is frozen.*figures below are old/);
  t.ok(tab.requests.filter(isAsk).length <= asksBefore + 1, 'the first request without an answer tells');
  t.match(await page.title(), /^No answer/);
  t.same(await tab.violations(), []);
  daemon.process.kill('SIGCONT');
  await tab.shows('#health', 'Daemon healthy');

  await daemon.stop();
  await tab.shows('#notices', 'it is stopped');
  await daemon.start();
  const { startedAt } = (await daemon.get('/v1/status')).body;
  await tab.shows('#by-ratio', /No API has had an event since \d\d:\d\d:\d\d/);
  await tab.shows('#since', /when meterd started\. Totals.* are kept/);
  await tab.shows('#newest tr', /CARD_DECLINED.*1$/);
  await page.click('nav >> text=Daemon');
  await tab.shows('.tiles', `0 lines since ${new Date(startedAt).toLocaleTimeString('en-GB')}`);
  t.same(tab.mishaps, []);
});

t.test('a hidden tab asks nothing, and a paused one only for the status', needs('chromium'), async (t) => {
  const daemon = await startDaemon(t, ['--data.dir=']);
  await daemon.post(linesOf({ api: 'A', error: 'E' }));
  const tab = await open(t, daemon.web);
  const { page } = tab;
  await page.clock.install({ time: new Date(2030, 0, 1, 12) });
  await tab.goto('#view=meters');
  await tab.loaded();
  const setHidden = (hidden) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, hidden);
  // The page's own count has each request at the moment that it is made.
  const asksWithin = async (ms) => {
    await page.evaluate(() => {
      const [asks, ask] = [(globalThis.asks = new Set()), fetch];
      globalThis.fetch = (url, options) => asks.add(url.pathname) && ask(url, options);
    });
    await page.clock.runFor(ms);
    return page.evaluate(() => [...globalThis.asks]);
  };
  await setHidden(true);
  t.same(await asksWithin(120_000), []);
  await daemon.post(linesOf({ api: 'B', error: 'E' }));
  // Any change of the address draws the page again.
  await tab.goto('#view=meters&window=1h');
  await tab.shows('nav a[href*="1h"]', 'Meters');
  t.match(await page.textContent('#freshness'), /Updated 12:0[01]:/, 'old figures keep their old time');
  await setHidden(false);
  await tab.shows('#meters h2', '2 meters');
  await page.click('text=Pause');
  t.notOk((await asksWithin(120_000)).includes('/v1/meters'));
});

t.test('ages stand still while the page is paused', needs('chromium'), async (t) => {
  const daemon = await startDaemon(t, ['--data.dir=']);
  await daemon.post(linesOf({ api: 'A', error: 'E' }));
  const tab = await open(t, daemon.web);
  const { page } = tab;
  await tab.goto('#view=meters');
  await tab.shows('#meters time', /./);
  await page.click('text=Pause');
  await page.route('**/v1/status?*', async (call) => {
    const { body } = await daemon.get('/v1/status?brief=true');
    const problems = [{ code: 'later', message: 'A week has passed.' }];
    await call.fulfill({
      json: { ...body, problems },
      headers: { date: new Date(Date.now() + 7.5 * 86_400_000).toUTCString() },
    });
  });
  await tab.shows('main', 'A week has passed.');
  t.notMatch(await page.textContent('#meters time'), /^7 d/);
  await page.click('text=Resume');
  await tab.shows('#meters time', /^7 d/);
});

t.test('behind a login, the verdict is that of /v1/health', needs('chromium'), async (t) => {
  const receiver = createServer((_, response) => response.writeHead(401).end()).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  t.teardown(() => receiver.close());
  const flags = [
    '--web.config.file=web.yml',
    '--no-events.samples',
    '--limits.max-series-per-metric=1',
    `--remote-write.url=http://127.0.0.1:${receiver.address().port}/`,
    '--remote-write.interval=200ms',
  ];
  const files = { 'web.yml': `basic_auth_users: { ops: "${hashSync('secret', 4)}" }` };
  const daemon = await startDaemon(t, flags, { files });
  const tab = await open(t, daemon.web, { httpCredentials: { username: 'ops', password: 'secret' } });
  await tab.goto();
  await tab.shows('#notices', /401/);
  const noise = setInterval(() => daemon.udp('noise\n'.repeat(20)), 100);
  t.teardown(() => clearInterval(noise));
  await tab.shows('#notices', /refused.*malformed|malformed.*refused/);
  await tab.shows('#waiting', 'See why meterd refused');
  await daemon.post(linesOf({ api: 'A', error: 'E' }, { api: 'B', error: 'E' }));
  await tab.shows('#notices', 'api_events_total');
  await tab.shows('#newest', /\(no API\) OVERFLOW/);
  await tab.goto('#api=A');
  await tab.shows('#samples', '--no-events.samples');
  t.match(await tab.page.title(), /^\d problems/);
  t.same(await tab.violations(), []);
  clearInterval(noise);
});

t.test('the page does not grow with the number of meters', needs('chromium'), async (t) => {
  const meters = effort(10_000, 100_000);
  const daemon = await startDaemon(t, ['--data.dir=']);
  const events = Array.from({ length: meters }, (_, i) =>
    JSON.stringify({ api: `Api${i >> 1}`, error: i % 2 ? 'E' : 'NONE', count: i }),
  );
  t.equal((await daemon.post(events.join('\n'))).status, 200);
  const tab = await open(t, daemon.web);
  for (const [hash, place, text] of [
    ['#window=1h', '#by-ratio', new RegExp(`Api0 ?11100%.*The first 8 of ${(meters / 2).toLocaleString('en')} APIs`)],
    [
      '#sort=count',
      '#meters',
      new RegExp(`Api${meters / 2 - 1} E.*The first 100 of ${meters.toLocaleString('en')} meters`),
    ],
  ]) {
    await tab.goto(hash);
    await tab.shows(place, text);
    t.ok((await tab.page.locator('*').count()) < 3000, hash);
  }
  t.same(tab.mishaps, []);
});
