import t from 'tap';
import { parseStatsd } from '../../../protocol/lines/statsd.ts';
import { LINE_OPTIONS } from '../../support/worker.mjs';

const EXPORTER = { tagStyles: LINE_OPTIONS.tagStyles };
const DATADOG = { ...EXPORTER, dialect: 'dogstatsd' };

/** The line as `name labels values`, or the reason for which it is refused. */
function read(line, syntax) {
  const { reason, name, tags, samples } = parseStatsd(line, syntax);
  if (reason) return reason;
  const values = samples.map(({ value, signed }) => (signed ? `by ${value}` : value));
  return [name, ...[...tags.labels].map((label) => label.join('=')), values.join(':')].join(' ');
}

function check(t, syntax, cases) {
  for (const [line, meaning] of Object.entries(cases)) t.equal(read(line, syntax), meaning, line);
}

t.test('brackets, colons and bars mean the same in both dialects', async (t) => {
  for (const syntax of [EXPORTER, DATADOG]) {
    check(t, syntax, {
      'disk[0,1].used:3|g': 'disk[0,1].used 3',
      'disk[0].used,zone=a:3|g': 'disk[0].used zone=a 3',
      'disk[0].[zone=a]used:3|g': 'disk[0].used zone=a 3',
      'page#route=/item/[id]:1|c': 'page route=/item/[id] 1',
      'page[route=/item/[id],zone=a]:1|c': 'page route=/item/[id] zone=a 1',
      'req#peer=db:5432:1|g': 'req peer=db:5432 1',
      'req,zone=a:5:7|h': 'req zone=a 5:7',
      'jobs:#env:dev,shard:7|c': 'malformed',
      'Mail::Send,zone=a,bare:1|c': 'Mail::Send zone=a 1',
      'q:1|c|#op:a|c:new,zone:a': 'malformed',
      'q:1|c|#op:a|e:it-false,cn-web': 'q op=a 1',
      'q,zone=a:1|r|#op:a|x': 'unsupported_type',
      'users:|s': 'bad_value',
    });
    t.match(parseStatsd('rq:1|c|#cluster:outbound|80||cart', syntax).message, "a tag's value may not hold a |");
  }
});

t.test('Graphite tags', async (t) => {
  check(
    t,
    { tagStyles: { ...EXPORTER.tagStyles, graphite: true } },
    { 'req;at=a,b;peer=db:80:1|c': 'req at=a,b peer=db:80 1', 'req,at=a;b:1|c': 'req at=a;b 1' },
  );
});

t.test("Datadog's dialect", async (t) => {
  check(t, DATADOG, {
    'temp:-5:+3|g': 'temp -5:3',
    'n:1|c|#canary,url=http://a,q:a=b,empty:,dd.internal.card:low|c:id': 'n canary=true url=http://a q=a=b 1',
    'n:1|c|#op:a|state:new,canary': 'malformed',
    '_sc|db.up|2|h:db1|#zone:a|m:down|#no:tag': 'db.up.status zone=a 2',
    '_sc|db.up|7': 'bad_value',
    '_sc|db.up': 'malformed',
    '_e{4,8}:😀|a|t:info|t:error': 'dogstatsd_events_total alert_type=error 1',
    '_e{2,0}:😀|': 'dogstatsd_events_total alert_type=info 1',
    '_e{1,1}:😀|a|#zone:a': 'dogstatsd_events_total zone=a alert_type=info 1',
    '_e{5,9}:title|text': 'malformed',
  });
});
