import { execFile, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { freePort } from '../support/ports.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';

export const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'];
/** These make pods and claims out of workloads. Nothing schedules or runs the pods. */
const CONTROLLERS = 'statefulset,deployment,replicaset,serviceaccount';

/**
 * Starts etcd, an API server and its controllers on loopback, and kills them when the test `t` ends. Every program is
 * given a kubeconfig made here, so that none can reach a cluster of whoever runs the test.
 */
export async function startControlPlane(t) {
  const [etcd, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const port = await freePort();
  const tokens = { admin: randomUUID(), prometheus: randomUUID() };
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const folder = scratch({
    'accounts.key': privateKey.export({ type: 'pkcs1', format: 'pem' }),
    'tokens.csv': `${tokens.admin},admin,1,system:masters\n${tokens.prometheus},prometheus,2\n`,
    'admin.json': kubeconfig(port, tokens.admin),
    'prometheus.json': kubeconfig(port, tokens.prometheus),
  });
  const env = { PATH: process.env.PATH, HOME: folder };
  const asAdmin = `--kubeconfig=${join(folder, 'admin.json')}`;

  let failure;
  function start(program, ...args) {
    const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe'] });
    let lastWords = '';
    child.stderr.on('data', (text) => (lastWords = (lastWords + text).slice(-2000)));
    const exited = once(child, 'close').then(() => (failure ??= new Error(`${program} ended: ${lastWords}`)));
    process.on('exit', () => child.kill('SIGKILL'));
    t.teardown(() => child.kill('SIGKILL') && exited);
  }

  const cluster = {
    /** The kubeconfig of the user `prometheus`, who has no rights yet. */
    prometheusConfig: join(folder, 'prometheus.json'),
    /** Runs kubectl, and returns its status and what it printed. */
    attempt(args, input = '') {
      if (failure) throw failure;
      return new Promise((resolve) => {
        const done = (error, stdout, stderr) => resolve({ status: error ? error.code : 0, stdout, stderr });
        const { stdin } = execFile('kubectl', [asAdmin, ...args], { env, timeout: 120_000 }, done);
        stdin.on('error', () => {}).end(input);
      });
    },
    /** Runs kubectl and returns its output. A warning from the server is a failure too. */
    async kubectl(args, input) {
      const { status, stdout, stderr } = await this.attempt([...args, '--warnings-as-errors'], input);
      if (status !== 0) throw new Error(`kubectl ${args.join(' ')} ended with ${status}: ${stderr}`);
      return stdout;
    },
    async get(namespace, ...what) {
      return JSON.parse(await this.kubectl(['get', `--namespace=${namespace}`, '--output=json', ...what]));
    },
  };

  start(
    'etcd',
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=${peers}`,
    `--initial-advertise-peer-urls=${peers}`,
    `--initial-cluster=default=${peers}`,
  );
  start(
    'kube-apiserver',
    `--etcd-servers=${etcd}`,
    '--bind-address=127.0.0.1',
    `--secure-port=${port}`,
    '--advertise-address=127.0.0.1',
    // The server would refuse to publish a loopback address as its own endpoint.
    '--endpoint-reconciler-type=none',
    '--cert-dir=certificates',
    '--token-auth-file=tokens.csv',
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://meterd.invalid',
    '--service-account-key-file=accounts.key',
    '--service-account-signing-key-file=accounts.key',
    '--service-cluster-ip-range=10.96.0.0/24',
  );
  await until(async () => (await cluster.attempt(['get', '--raw=/readyz'])).status === 0, 'the API server', 180_000);
  start('kube-controller-manager', asAdmin, `--controllers=${CONTROLLERS}`, '--secure-port=0', '--leader-elect=false');
  return cluster;
}

/** The server signs its own certificate as it starts, and writes it beside this file. */
function kubeconfig(port, token) {
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority': 'certificates/apiserver.crt' };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
}
