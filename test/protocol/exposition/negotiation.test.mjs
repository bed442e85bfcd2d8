import t from 'tap';
import { wantsGzip, wantsProtobuf } from '../../../protocol/exposition/negotiation.ts';

const PROTOBUF = 'application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited';
const OPENMETRICS = 'application/openmetrics-text;version=1.0.0';

t.test('protobuf goes to a reader that ranks it above our text', async (t) => {
  for (const accept of [
    PROTOBUF,
    `${PROTOBUF},${OPENMETRICS};q=0.8,text/plain;version=0.0.4;q=0.5,*/*;q=0.1`,
    `${OPENMETRICS};q=0.6,text/plain;version=1.0.0;escaping=allow-utf-8;q=0.5,${PROTOBUF};q=0.4,*/*;q=0.1`,
    `text/plain; q=0.3, ${PROTOBUF.replaceAll(';', '; ').toUpperCase()} ; q=0.7`,
    PROTOBUF.replace('delimited', '"delimited"'),
    `${PROTOBUF},text/plain`,
    `*/*,${PROTOBUF}`,
    `${PROTOBUF};escaping=allow-utf-8;q=0.7,text/plain;version=0.0.4;escaping=allow-utf-8;q=0.1`,
    `${PROTOBUF};q=0.2,text/plain;q=0,*/*`,
  ]) {
    t.ok(wantsProtobuf(accept), accept);
  }
});

t.test('everyone else gets text', async (t) => {
  for (const accept of [
    undefined,
    '',
    '*/*',
    'text/html,application/xhtml+xml,*/*;q=0.8',
    `${OPENMETRICS},text/plain;version=0.0.4;q=0.5,*/*;q=0.1`,
    `text/plain,${PROTOBUF}`,
    `${PROTOBUF};q=0.4,text/plain;version=0.0.4;q=0.5`,
    `${PROTOBUF};q=0.4,text/*`,
    `${PROTOBUF};q=0`,
    `${PROTOBUF};q=high`,
    PROTOBUF.replace('delimited', 'text'),
    'application/vnd.google.protobuf',
    'application/*',
    'text/plain;q=0.5,*/*',
    `${PROTOBUF};q=0.4,text/plain;version=0.0.4;escaping=underscores`,
    ',;=,;;q',
  ]) {
    t.notOk(wantsProtobuf(accept), String(accept));
  }
});

t.test('gzip goes to a reader that allows it', async (t) => {
  for (const header of ['gzip', 'br, GZIP;q=0.5', '*', 'x-gzip', 'identity;q=0.1,gzip'])
    t.ok(wantsGzip(header), header);
  for (const header of [
    undefined,
    '',
    'identity',
    'br',
    'gzip;q=0',
    '*, gzip;q=0.0',
    'gzip;q=0.1,identity',
    'gzipped',
  ]) {
    t.notOk(wantsGzip(header), String(header));
  }
});
