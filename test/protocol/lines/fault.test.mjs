import t from 'tap';
import { findFault } from '../../../protocol/lines/fault.ts';

t.test('the name and the value of a JSON line are found by its form, whatever its labels', async (t) => {
  const marked = (line, culprit) => {
    const range = findFault(Buffer.from(line), culprit);
    return range && line.slice(range.start, range.end);
  };
  const metric = '{"metric":"meterd_a","type":"counter","labels":{"api":"A"},"value":-1}';
  const event = '{"api":"A","error":null,"metric":"m","value":1,"count":1e20}';
  t.same([marked(metric, 'name'), marked(metric, 'value')], ['"metric":"meterd_a"', '"value":-1']);
  t.same([marked(event, 'name'), marked(event, 'value')], [undefined, '"count":1e20']);
});
