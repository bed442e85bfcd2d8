import t from 'tap';
import { readYaml } from '../../../protocol/yaml/value.ts';

const DIALECTS = ['standard', 'lenient', 'secret'];
const read = (text, dialect) => readYaml(text, 'f.yml', dialect)[0];

t.test('every dialect gives text as written, with its line', async (t) => {
  for (const dialect of DIALECTS) {
    const { mode, list, none } = read('mode: &m 0660\nnone: ~\nlist:\n- no\n- *m', dialect).fields([
      'mode',
      'list',
      'none',
    ]);
    const lines = [mode, ...list.list()].map((value) => `${value.line}: ${value.text()}`);
    t.strictSame([lines, none], [['1: 0660', '4: no', '5: 0660'], undefined], dialect);
    t.equal(read('# nothing', dialect).isSet, false);
  }
});

t.test('every dialect refuses deep nesting and an alias without an anchor', async (t) => {
  for (const dialect of DIALECTS) {
    t.throws(() => read(`\na: ${'['.repeat(20_000)}`, dialect), {
      code: 'usage',
      message: 'f.yml:2: nested too deeply',
    });
    t.throws(() => read('\na: *b\nc: &b 1', dialect), { code: 'usage', message: 'f.yml:2: there is no anchor' });
  }
});

t.test('no way to read a value quotes a file of secrets', async (t) => {
  const methods = { boolean: [], number: [], count: [1], durationMs: [], choice: [['a']], lookUp: [{ a: 1 }] };
  for (const [method, args] of Object.entries({ ...methods, list: [], entries: [], fields: [[]] })) {
    const [entry] = read('s3cret: s3cret', 'secret').entries();
    const error = t.throws(() => entry[method](...args), { message: /^f.yml:1: this entry of the file must/ }, method);
    t.notMatch(error.message, 's3cret');
  }
});
