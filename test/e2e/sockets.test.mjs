import { spawnSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { networkInterfaces } from 'node:os';
import t from 'tap';
import { decodeInet, encodeInet } from '../../workers/net/socket-address.ts';
import { MAIN, startDaemon } from '../support/daemon.mjs';
import { PATHS } from '../support/paths.mjs';
import { needsThat } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

const hasIpv6 = Object.values(networkInterfaces()).some((addresses) =>
  addresses.some(({ address }) => address === '::1'),
);
/** A network of its own, with loopback alone, in which "every interface" is safe to listen on. */
const ISOLATED = ['unshare', '--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const canIsolate = spawnSync(ISOLATED[0], [...ISOLATED.slice(1), 'true']).status === 0;

t.test('addresses go to the kernel and back', async (t) => {
  for (const host of ['127.0.0.1', '::', '::1', '2001:db8::', '2001:db8::8:1', '1:2:3:4:5:6:7:8', '::ffff:127.0.0.1']) {
    t.strictSame(decodeInet(encodeInet({ host, port: 9125 })), { host, port: 9125 });
  }
});

t.test('a read buffer that the kernel does not grant gets a warning that names the sysctl', async (t) => {
  const daemon = await startDaemon(t, ['--statsd.read-buffer=512MiB']);
  t.match(daemon.log, /"warn".*sysctl -w net\.core\.rmem_max=536870912/);
});

for (const [path, flags] of PATHS) {
  t.test(`IPv6 on the ${path} path`, hasIpv6 ? {} : { skip: 'needs IPv6 on loopback' }, async (t) => {
    const daemon = await startDaemon(t, [...flags, '--statsd.listen-udp=[::1]:0']);
    const sender = createSocket('udp6').bind(0, '::1');
    t.teardown(() => sender.close());
    for (let i = 0; i < 20; i++)
      sender.send(`six:1|c\nbad${i}`, Number(/"udp":"\[::1\]:(\d+)"/.exec(daemon.log)[1]), '::1');
    t.equal((await daemon.afterLines(40)).six, 20);
    const { sender: named } = await until(async () =>
      (await daemon.get('/v1/rejects')).body.rejects.find(({ line }) => line === 'bad19'),
    );
    t.equal(named, `[::1]:${sender.address().port}`);
  });

  t.test(
    `the default addresses on the ${path} path take IPv4, and IPv6 where there is any`,
    needsThat(canIsolate, 'unshare and ip'),
    async (t) => {
      const script = `
      const daemon = require('node:child_process').spawn(process.execPath, ${JSON.stringify([MAIN, '--data.dir=', '--workers=2', ...flags])});
      process.on('exit', () => daemon.kill('SIGKILL'));
      setTimeout(() => process.exit(1), 60000);
      daemon.stderr.on('data', async (log) => {
        if (!String(log).includes('meterd is ready')) return;
        const hosts = ${JSON.stringify(['127.0.0.1', ...(hasIpv6 ? ['::1'] : [])])};
        for (const host of hosts) {
          require('node:dgram').createSocket(host === '::1' ? 'udp6' : 'udp4').send('hits:1|c', 9125, host);
          require('node:net').connect(9125, host).end('hits:1|c');
        }
        const url = 'http://' + (hosts[1] ? '[::1]' : hosts[0]) + ':9102/metrics';
        while (!(await (await fetch(url)).text()).includes('hits ' + 2 * hosts.length));
        process.exit(0);
      });`;
      const { status, stderr } = spawnSync(ISOLATED[0], [...ISOLATED.slice(1), process.execPath, '-e', script], {
        encoding: 'utf8',
      });
      t.equal(status, 0, stderr);
    },
  );
}
