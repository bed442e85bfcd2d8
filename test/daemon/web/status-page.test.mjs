import t from 'tap';
import { firstEventCommand } from '../../../daemon/web/page/first-event.ts';
import { Trends } from '../../../daemon/web/page/trends.ts';

t.test('the first command fits the listeners that are on', async (t) => {
  const off = { http: null, udp: null, tcp: null, unixgram: null, httpTls: false, httpAuth: false };
  for (const [listeners, pageHost, wanted] of [
    [{ http: '127.0.0.1:9126', udp: ':9125' }, 'box', /^curl http:\/\/127\.0\.0\.1:9126\/v1\/events -d '/],
    [{ http: '0.0.0.0:1', httpTls: true, httpAuth: true }, 'box', /^curl https:\/\/box:1\S+ -H "Authorization/],
    [{ http: '[::]:1' }, '[::1]', /^curl 'http:\/\/\[::1\]:1\/v1\/events'/],
    [{ udp: ':9125' }, 'box', /nc -u -w1 box 9125$/],
    [{ tcp: '[::1]:9125' }, 'box', /nc -w1 ::1 9125$/],
    [{ unixgram: "/run/it's.sock" }, 'box', /nc -uU -w1 '\/run\/it'\\''s\.sock'$/],
    [{}, 'box', /^# No listener/],
  ]) {
    t.match(firstEventCommand({ ...off, ...listeners }, pageHost), wanted);
  }
});

t.test('the chart has rates over ten seconds, and starts afresh when a total falls', async (t) => {
  const trends = new Trends();
  for (const [i, total] of [1000, 1050, 1100, 1300, 1300, 1300].entries()) trends.record('a', 5000 * (i + 1), total);
  t.same(
    trends.rates('a').map(([, rate]) => rate),
    [10, 10, 25, 20, 0],
  );
  trends.record('a', 35_000, 5);
  t.equal(trends.rate('a'), undefined);
  for (let second = 40; second < 4000; second += 2) trends.record('a', 1000 * second, second);
  t.equal(trends.rates('a').length, 305, 'history is bounded');
});
