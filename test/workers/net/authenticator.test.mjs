import { hashSync } from 'bcryptjs';
import t from 'tap';
import { Authenticator } from '../../../workers/net/authenticator.ts';
import { NO_SECURITY } from '../../../workers/net/security.ts';
import { basicAuth } from '../../support/tls.mjs';

function gateFor(passwords, { token = '', cost = 4 } = {}) {
  const users = Object.entries(passwords).map(([name, password]) => [name, hashSync(password, cost)]);
  return new Authenticator({ ...NO_SECURITY, users: Object.fromEntries(users) }, token);
}

t.test('with nothing configured, everyone gets in', async (t) => {
  const authenticator = new Authenticator(NO_SECURITY, '');
  t.same(
    [authenticator.required, authenticator.check(undefined), authenticator.check('Bearer x')],
    [false, 'allowed', 'allowed'],
  );
});

t.test('a token must match whole', async (t) => {
  const authenticator = new Authenticator(NO_SECURITY, 's3cret');
  t.same([authenticator.required, authenticator.challenge], [true, 'Bearer realm="meterd"']);
  for (const header of ['Bearer s3cret', 'bearer  s3cret']) t.equal(authenticator.check(header), 'allowed', header);
  const wrong = [undefined, '', 'Bearer', 'Bearer ', 's3cret', 'Bearer s3cre', 'Bearer s3crett', 'Bearer S3CRET'];
  for (const header of [...wrong, 'Basic s3cret', basicAuth('', 's3cret')])
    t.equal(authenticator.check(header), 'denied');
});

t.test('a password opens only its own account', async (t) => {
  const authenticator = gateFor({ reader: 'pa:ss wörd', writer: 'other' });
  t.match(authenticator.challenge, /^Basic realm/);
  t.equal(await authenticator.check(basicAuth('reader', 'pa:ss wörd')), 'allowed');
  t.equal(await authenticator.check(basicAuth('reader', 'other')), 'denied');
  t.equal(await authenticator.check(basicAuth('reader', '')), 'denied');
  for (const header of ['Basic', 'Basic !!!', `Basic ${btoa('reader')}`, 'Bearer other']) {
    t.equal(authenticator.check(header), 'denied', header);
  }
});

t.test('an unknown user is put through bcrypt too, and never gets in on a known password', async (t) => {
  const authenticator = gateFor({ reader: 'right' });
  for (const name of ['nobody', '', '__proto__', 'constructor']) {
    const verdict = authenticator.check(basicAuth(name, 'right'));
    t.type(verdict, Promise);
    t.equal(await verdict, 'denied');
  }
});

t.test('with a token and users, either will do', async (t) => {
  const authenticator = gateFor({ reader: 'right' }, { token: 'abc' });
  t.match(authenticator.challenge, /^Basic .*, Bearer /);
  t.same(
    [authenticator.check('Bearer abc'), await authenticator.check(basicAuth('reader', 'right'))],
    ['allowed', 'allowed'],
  );
});

t.test('a password is checked once, however many requests carry it', async (t) => {
  const authenticator = gateFor({ reader: 'right' });
  const checks = Array.from({ length: 100 }, () => authenticator.check(basicAuth('reader', 'right')));
  t.equal(new Set(checks).size, 1);
  t.equal(await checks[0], 'allowed');
  t.equal(authenticator.check(basicAuth('reader', 'right')), 'allowed');
  await authenticator.check(basicAuth('reader', 'wrong'));
  t.equal(authenticator.check(basicAuth('reader', 'wrong')), 'denied');
});

t.test('many wrong passwords are turned away at once, and leave the thread mostly idle', async (t) => {
  const authenticator = gateFor({ reader: 'right', late: 'right' }, { cost: 7 });
  await authenticator.check(basicAuth('reader', 'right'));
  const checks = Array.from({ length: 2000 }, (_, n) => authenticator.check(basicAuth('reader', `wrong${n}`)));
  t.equal(checks.filter((verdict) => verdict === 'busy').length, 2000 - 8);
  t.equal(authenticator.check(basicAuth('reader', 'right')), 'allowed');

  const before = performance.eventLoopUtilization();
  t.notOk((await Promise.all(checks)).includes('allowed'));
  t.ok(performance.eventLoopUtilization(before).idle > 0, 'it rested between checks');
  let verdict;
  for (let tries = 0; tries < 100 && verdict !== 'allowed'; tries++) {
    verdict = await authenticator.check(basicAuth('late', 'right'));
  }
  t.equal(verdict, 'allowed');
});
