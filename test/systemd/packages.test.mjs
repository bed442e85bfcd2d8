// The life of the Debian package and of the tarball, on a machine without Node. It needs what service.test.mjs needs.
// PACKAGES=DIR tests packages that are already built.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { buildPackages, packagesIn } from '../support/packages.mjs';
import { until } from '../support/until.mjs';
import { bootMachine, SPREADS_UDP } from './machine.mjs';
import { serviceOn } from './service.mjs';

t.setTimeout(20 * 60_000);

const machine = await bootMachine(t, async (root) => {
  const { deb, tarball } = process.env.PACKAGES ? packagesIn(process.env.PACKAGES) : await buildPackages();
  copyFileSync(deb, join(root, 'srv/meterd.deb'));
  copyFileSync(tarball, join(root, 'srv/meterd.tar.gz'));
  // Nothing here must outlive a power cut, and dpkg would sync each of its files.
  writeFileSync(join(root, 'etc/dpkg/dpkg.cfg.d/quick'), 'force-unsafe-io\n');
});
const { show, write, scrape, series, isRunning, sendDuring, installUnits, step } = serviceOn(machine, t);
const program = async (unit) => machine.run(`readlink /proc/${await show('MainPID', unit)}/exe`);
const activeUnits = () => machine.run(`systemctl list-units --no-legend --state=active,activating 'meterd*'`);
const leftovers = (folders) => machine.run(`find ${folders} -name '*meterd*'`);
const CONFIG = 'workers: 3\nstatsd.listen-tcp: ""\n';
const REQUEST = '203.0.113.9 - - [10/Oct/2025:13:55:36 +0000] "GET /orders/7 HTTP/1.1" 503 12 "-" "curl"\n';
const FOLLOWED = 'api_events_total{api="GET /orders/:id",error="503",service="shop"}';

/** The same files under a later version, with a service unit that differs. */
const MAKE_NEXT = String.raw`
  dpkg-deb --raw-extract /srv/meterd.deb /srv/next
  cd /srv/next
  sed -i 's/^Version: .*/Version: 99.0.0/' DEBIAN/control
  sed -i 's/"version": ".*"/"version": "99.0.0"/' usr/lib/meterd/package.json
  sed -i 's/^Description=.*/Description=the next meterd/' usr/lib/systemd/system/meterd.service
  dpkg-deb -Znone --build . /srv/next.deb
  rm -r /srv/next`;

/** Runs `command` under UDP load, and checks that every datagram counts and that no other total has changed. */
async function losesNothing(t, name, command) {
  const before = await series();
  const sent = await sendDuring(name, command);
  t.comment(`${sent} datagrams were sent during: ${command}`);
  await until(async () => (await series())[name] >= sent);
  t.same(await series(), { ...before, [name]: sent });
}

await step('an install starts the service, and enables it', async (t) => {
  t.not((await machine.attempt('command -v node || command -v nodejs')).status, 0);
  t.notMatch(await machine.run('dpkg --install /srv/meterd.deb'), /dpkg: |did not start|keeps the units/i);
  t.ok(await isRunning());
  t.equal(await machine.run('systemctl is-enabled meterd'), 'enabled');
  t.equal(await program(), '/usr/lib/meterd/node');
  t.match(await show('StatusText'), /on the tuned path, journal healthy/);
  t.match(await machine.run('systemd-analyze security meterd'), /meterd.service: [01]\.\d /);
  await machine.run('meterd send', '{"api":"Fetch","error":"NONE","count":3}\n');
  t.same(await series(), { 'api_events_total{api="Fetch",error="NONE"}': 3 });
  await machine.run('systemctl reload meterd; meterd status');
});

await step('the sockets follow the config, and the service stays that of the package', async (t) => {
  await write('/etc/meterd/meterd.yml', CONFIG);
  await installUnits();
  t.match(await show('StatusText'), '3 workers');
  t.equal((await show('Listen', 'meterd-udp.socket')).split('\n').length, SPREADS_UDP ? 3 : 1);
  t.not((await machine.attempt(`bash -c ': > /dev/tcp/127.0.0.1/9125'`)).status, 0);
  t.match(await show('FragmentPath'), /^(\/usr)?\/lib\/systemd\/system\/meterd.service$/);
});

await step('meterd-follow@ counts a log that only the group adm may read', async (t) => {
  await machine.run('install -m 640 -g adm /dev/null /var/log/shop.log; cat >> /var/log/shop.log', REQUEST);
  await write(
    '/etc/meterd/follow/shop.conf',
    'ARGS=--from-start --format combined --label service=shop /var/log/sh*.log',
  );
  await machine.run('systemctl enable --now meterd-follow@shop');
  await until(async () => (await series())[FOLLOWED] === 1);
  await machine.run('cat >> /var/log/shop.log', REQUEST);
  await until(async () => (await series())[FOLLOWED] === 2);
  t.equal(await show('NRestarts', 'meterd-follow@shop'), '0');
});

await step('an upgrade under UDP load loses no datagram and no total, and keeps the config', async (t) => {
  await machine.run(MAKE_NEXT);
  await losesNothing(t, 'upgrade', 'dpkg --install /srv/next.deb');
  const samples = await scrape();
  t.match(Object.keys(samples).join('\n'), /^meterd_build_info.*version="99.0.0"/m);
  t.equal(samples.meterd_udp_datagrams_dropped_total, 0);
  t.equal(await show('Description'), 'the next meterd');
  t.equal(await machine.run('cat /etc/meterd/meterd.yml'), CONFIG.trim());
  t.equal(await program('meterd-follow@shop'), '/usr/lib/meterd/node', 'the follower runs no deleted file');
  await machine.run('cat >> /var/log/shop.log', REQUEST);
  await until(async () => (await series())[FOLLOWED] >= 3);
  t.equal((await series())[FOLLOWED], 3);
});

await step('an upgrade leaves a stopped and disabled service so', async (t) => {
  await machine.run(`systemctl disable meterd; systemctl stop meterd-follow@shop 'meterd-*.socket' meterd`);
  await machine.run('dpkg --install /srv/next.deb');
  t.equal(await activeUnits(), '');
  t.equal((await machine.attempt('systemctl is-enabled meterd')).output, 'disabled');
  await machine.run('systemctl enable --now meterd meterd-follow@shop');
});

await step('a removal stops everything and keeps the data, which the next install finds', async (t) => {
  const before = await series();
  await machine.run('dpkg --remove meterd');
  t.equal(await activeUnits(), '');
  t.equal(
    await leftovers('/usr /etc/systemd'),
    '/etc/systemd/system/multi-user.target.wants/meterd-follow@shop.service',
  );
  await machine.run('dpkg --install /srv/meterd.deb');
  t.same(await series(), before);
  t.match(await show('StatusText'), '3 workers');
  t.equal(await machine.run('systemctl is-enabled meterd'), 'enabled');
});

await step('a purge leaves nothing', async (t) => {
  await machine.run('rm /etc/meterd/follow/shop.conf; dpkg --purge meterd');
  t.equal(await activeUnits(), '');
  t.equal(await leftovers('/usr /etc /var/lib'), '');
});

await step('the tarball installs the service from /opt, and is upgraded without loss', async (t) => {
  for (const folder of ['/root/unpacked', '/opt/first', '/opt/second']) {
    await machine.run(`mkdir ${folder}; tar -xzf /srv/meterd.tar.gz -C ${folder} --strip-components=1`);
  }
  const hidden = await machine.attempt('/root/unpacked/bin/meterd service install');
  t.match(hidden, { status: 1, output: /unpack the tarball as root, in \/opt/ });
  await installUnits('/opt/first/bin/meterd');
  t.equal(await program(), '/opt/first/lib/meterd/node');
  t.same(await series(), {});
  const upgrade = '/opt/second/bin/meterd service install; systemctl daemon-reload; systemctl restart meterd';
  await losesNothing(t, 'unpacked', upgrade);
  t.equal(await program(), '/opt/second/lib/meterd/node');
});

await step('the package takes the service over from the tarball without loss', async (t) => {
  await losesNothing(t, 'takeover', 'dpkg --force-confold --install /srv/meterd.deb');
  t.equal(await program(), '/usr/lib/meterd/node');
  t.equal(await machine.run('systemctl is-enabled meterd'), 'enabled');
  const attempt = await machine.attempt('/opt/second/bin/meterd service install');
  t.match(attempt, { status: 1, output: /belongs to the Debian package/ });
});

await step('a purge spares the data of a service that the tarball runs again', async (t) => {
  const before = await series();
  await machine.run('dpkg --remove meterd');
  await installUnits('/opt/second/bin/meterd');
  t.match(await machine.run('dpkg --purge meterd'), 'The data in /var/lib/meterd stays');
  await machine.run('/opt/second/bin/meterd service install; systemctl restart meterd');
  t.same(await series(), before);
});

await step('a bad config is reported, and does not break dpkg', async (t) => {
  await write('/etc/meterd/meterd.yml', 'wrokers: 2\n');
  const output = await machine.run('dpkg --force-confold --install /srv/meterd.deb');
  t.match(output, /meterd.yml:1: unknown setting[^]*did not start/);
  await write('/etc/meterd/meterd.yml', '');
  await installUnits();
  t.equal(await program(), '/usr/lib/meterd/node');
});
