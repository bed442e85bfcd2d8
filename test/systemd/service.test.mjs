// Needs root, for the namespaces, and on its first run debootstrap and a Debian mirror.
import t from 'tap';
import { clientSamples, total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';
import { bootMachine, installWithNode, SPREADS_UDP } from './machine.mjs';
import { serviceOn } from './service.mjs';

t.setTimeout(15 * 60_000);

const machine = await bootMachine(t, installWithNode);
const { show, journal, write, scrape, series, isRunning, sendDuring, installUnits, step } = serviceOn(machine, t);

await step('install, and start with the commands that it prints', async (t) => {
  await machine.run('mkdir /etc/meterd');
  await write('/etc/meterd/mapping.yml', 'mappings: []');
  await write('/etc/meterd/meterd.yml', 'workers: 2\nstatsd.mapping-config: mapping.yml\n');
  await installUnits();
  t.ok(await isRunning());
  t.equal(await show('StatusText'), '0 series, 2 workers on the tuned path, journal healthy');
  const status = await machine.run(`cat /proc/${await show('MainPID')}/status`);
  for (const line of [/^Uid:\t6\d{4}\t/m, /^CapBnd:\t0+$/m, /^NoNewPrivs:\t1$/m, /^Seccomp:\t2$/m])
    t.match(status, line);
  t.match(await machine.run('systemd-analyze security meterd'), /meterd.service: [01]\.\d /);
  t.match(await machine.run('ls /var/lib/meterd/'), /\w/);
});

await step('send and scrape, with UDP spread over the workers', async (t) => {
  await machine.run('meterd send', '{"api":"Fetch","error":"NONE","count":3}\n');
  await machine.run(`bash -c 'echo "stream:1|c" > /dev/tcp/127.0.0.1/9125; echo nonsense > /dev/udp/::1/9125'`);
  const sent = await sendDuring('spread', 'true');
  await until(async () => (await series()).spread === sent);
  const samples = await scrape();
  t.same(clientSamples(samples), { 'api_events_total{api="Fetch",error="NONE"}': 3, stream: 1, spread: sent });
  for (const worker of SPREADS_UDP ? [0, 1] : [0])
    t.ok(samples[`meterd_lines_total{transport="udp",worker="${worker}"}`] > 0);
  t.equal(samples.meterd_udp_datagrams_dropped_total, 0);
  t.match(await machine.run('meterd top --once'), /Fetch/);
});

await step('journald gets priorities', async (t) => {
  const warnings = await journal('--priority=warning');
  t.match(warnings, /^\{.*refused a line/m);
  t.notMatch(warnings, 'meterd is ready');
  t.match(await journal('--priority=info..info'), 'meterd is ready');
});

await step('a reload applies a good file and fails on a bad one', async (t) => {
  const pid = await show('MainPID');
  await write('/etc/meterd/mapping.yml', 'mappings: {');
  t.not((await machine.attempt('systemctl reload meterd')).status, 0);
  t.match(await journal(), /mapping.yml:\d/);
  await write('/etc/meterd/mapping.yml', 'mappings: [{match: a.b, name: renamed}]');
  await machine.run('systemctl reload meterd');
  t.equal((await scrape()).meterd_mapping_rules, 1);
  t.ok(await isRunning());
  t.equal(await show('MainPID'), pid);
});

await step('a restart under steady UDP loses nothing', async (t) => {
  const pid = await show('MainPID');
  const sent = await sendDuring('steady', 'systemctl restart meterd');
  await until(async () => (await series()).steady >= sent);
  t.equal((await series()).steady, sent);
  t.not(await show('MainPID'), pid);
});

await step('after a kill it comes back with all that was shown, and what was sent meanwhile', async (t) => {
  const before = await series();
  const sent = await sendDuring('meanwhile', 'true');
  await until(async () => (await series()).meanwhile === sent);
  await machine.run(`kill -KILL ${await show('MainPID')}`);
  const more = await sendDuring('meanwhile', 'true');
  await until(async () => (await series()).meanwhile >= sent + more);
  t.same(await series(), { ...before, meanwhile: sent + more });
  t.equal(await show('NRestarts'), '1');
});

await step('the watchdog replaces a frozen daemon, and leaves a working one alone', async (t) => {
  await machine.run('mkdir /etc/systemd/system/meterd.service.d');
  await write('/etc/systemd/system/meterd.service.d/test.conf', '[Service]\nWatchdogSec=4s\nTimeoutAbortSec=1s\n');
  await machine.run('systemctl daemon-reload; systemctl restart meterd');
  const [pid, startedUs] = [await show('MainPID'), Number(await show('ActiveEnterTimestampMonotonic'))];
  await until(async () => (await show('WatchdogTimestampMonotonic')) - startedUs > 5e6);
  t.equal(await show('MainPID'), pid);
  await machine.run(`kill -STOP ${pid}`);
  await until(async () => (await show('MainPID')) !== pid && (await isRunning()));
  t.match(await journal(), 'Watchdog timeout');
  await machine.run('rm -r /etc/systemd/system/meterd.service.d; systemctl daemon-reload');
});

await step('a backup can be restored', async (t) => {
  const before = await series();
  await machine.run(`systemctl stop 'meterd-*.socket' meterd; tar -C /var/lib/meterd/ -cf /root/backup.tar .`);
  await machine.run('systemctl start meterd; meterd send', 'later:1|c');
  await machine.run(`systemctl stop 'meterd-*.socket' meterd
    rm -rf /var/lib/private/meterd
    mkdir -p /var/lib/private/meterd
    tar -C /var/lib/private/meterd --no-same-owner -xf /root/backup.tar
    systemctl start meterd`);
  t.same(await series(), before);
});

await step('secrets that only root can read, and other sockets, after a change of config', async (t) => {
  await machine.run('umask 077; cat > /etc/meterd/secrets/token', 'SECRET-one');
  const settings = [
    'http.token-file: /run/credentials/meterd.service/secret_token',
    'statsd.listen-tcp: ""',
    'statsd.listen-unixgram: /run/meterd/statsd.sock',
    'statsd.unixsocket-mode: 666',
  ];
  await machine.run('cat >> /etc/meterd/meterd.yml', `${settings.join('\n')}\n`);
  await installUnits();
  const send = (flags = '') => machine.attempt(`meterd send ${flags}`, 'guarded:1|c');
  t.match(await send(), { status: 1, output: /401|credentials/ });
  t.match(await send('--token-file=/etc/meterd/secrets/token'), { status: 0 });
  await machine.run('systemctl reload meterd');
  await write('/etc/meterd/secrets/token', 'SECRET-two');
  await machine.run('systemctl restart meterd');
  t.match(await send('--token-file=/etc/meterd/secrets/token'), { status: 0 });
  t.notMatch(await journal(), 'SECRET');

  t.not((await machine.attempt(`bash -c ': > /dev/tcp/127.0.0.1/9125'`)).status, 0);
  await machine.run('setpriv --reuid=65534 logger --socket-errors=on --socket=/run/meterd/statsd.sock hello');
  await until(async () => total(await scrape(), 'meterd_unixgram_datagrams_total') === 1);
});

await step('the plain path runs under the same hardening', async (t) => {
  await write('/etc/meterd/meterd.yml', 'native: false\n');
  await installUnits();
  t.match(await show('StatusText'), 'on the plain path');
  const sent = await sendDuring('plain', 'systemctl restart meterd');
  await until(async () => (await series()).plain >= sent);
  t.equal((await series()).plain, sent);
});

await step('a Node that the service could not run is explained, and changes nothing', async (t) => {
  const unit = await machine.run('cat /etc/systemd/system/meterd.service');
  const attempt = await machine.attempt('ln /usr/bin/node /root/node; /root/node /usr/bin/meterd service install');
  t.match(attempt, { status: 1, output: /cannot run Node: \/root\/node lies in \/root/ });
  t.equal(await machine.run('cat /etc/systemd/system/meterd.service'), unit);
});
