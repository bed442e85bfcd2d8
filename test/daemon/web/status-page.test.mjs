import t from 'tap';
import { linkTo, placeOf, traceLink, viewOf } from '../../../daemon/web/page/address.ts';
import { sourceGuides } from '../../../daemon/web/page/connections.ts';
import { measure, percent, visible } from '../../../daemon/web/page/format.ts';

const OFF = { http: null, udp: null, tcp: null, unixgram: null, httpTls: false, httpAuth: false };
const DEFAULTS = { http: '127.0.0.1:9126', udp: '[::]:9125' };

function guides(listeners, pageHost, trusted = true) {
  const all = sourceGuides({ listeners: { ...OFF, ...listeners }, reader: { trusted } }, pageHost);
  return Object.fromEntries(all.map((guide) => [guide.id, guide]));
}

t.test('the first command fits the listeners and the reader', async (t) => {
  for (const [listeners, pageHost, wanted] of [
    [DEFAULTS, 'localhost', /^curl http:\/\/127\.0\.0\.1:9126\/v1\/events -d '/],
    [DEFAULTS, 'box', /nc -u -w1 box 9125$/],
    [{ http: '0.0.0.0:1', httpTls: true, httpAuth: true }, 'box', /^curl https:\/\/box:1\S+ -H "Authorization/],
    [{ http: '10.1.2.3:1' }, 'box', /^curl http:\/\/10\.1\.2\.3:1\//],
    [{ http: '[::]:1' }, '[::1]', /^curl 'http:\/\/\[::1\]:1\/v1\/events'/],
    [{ tcp: '[::1]:9125' }, '[::1]', /nc -w1 ::1 9125$/],
    [{ unixgram: "/run/it's.sock" }, 'localhost', /nc -uU -w1 '\/run\/it'\\''s\.sock'$/],
  ]) {
    const { command, obstacle } = guides(listeners, pageHost).events;
    t.match(command, wanted);
    t.equal(obstacle, undefined);
  }
});

t.test('a port that the reader cannot reach is named with its flag', async (t) => {
  for (const { logs, opentelemetry } of [guides(DEFAULTS, 'box'), guides(DEFAULTS, 'localhost', false)]) {
    for (const { command, obstacle } of [logs, opentelemetry]) {
      t.match(obstacle, /own machine.*--http\.listen-address=:9126/);
      t.notMatch(command, '127.0.0.1');
    }
  }
  t.match(guides({}, 'box').statsd.obstacle, /is off.*--statsd\.listen-udp=:9125/);
});

t.test('any name survives an address, and old links find their view', async (t) => {
  for (const api of ['GET /a/:id', 'a&error=b#c', '100% +', '日本\u200b']) t.equal(placeOf(linkTo({ api })).api, api);
  const views = ['', '#api=A', '#error=E', '#search=a&errorsOnly=true', '#view=constructor', '#%zz'];
  t.same(
    views.map((hash) => viewOf(placeOf(hash))),
    ['overview', 'detail', 'detail', 'meters', 'overview', 'overview'],
  );
  t.equal(traceLink('https://t.example/{traceId}', 'a\ud800/'), 'https://t.example/a%EF%BF%BD%2F');
  t.equal(traceLink('https://t.example/trace/{traceId}', '..'), undefined);
});

t.test('a figure is never rounded to none or to all, and no character hides', async (t) => {
  const shares = [0, 1, 140_000, 999_999, 1e6].map((part) => percent(part, 1e6));
  t.same([...shares, percent(0, 0)], ['0%', '<0.01%', '14%', '>99.9%', '100%', '–']);
  t.same([-7, 1e-9, 1234567.8, 1e21, null].map(measure), ['-7', '1.00e-9', '1,234,568', '1.00e+21', '–']);
  t.equal(visible('é a\u00a0\u3164b\u{e0041}\n'), 'é a<U+00A0 U+3164>b<U+E0041 U+000A>');
  t.equal(visible(`a${'\0'.repeat(200)}\n\u{e0041}\u{e0041}`), 'a<U+0000×200 U+000A U+E0041×2>');
});
