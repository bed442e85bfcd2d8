import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parse, parseAllDocuments } from 'yaml';
import { parseSize } from '../../dist/protocol/model/units.js';
import { Daemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { findProgram, needs, needsThat } from '../support/programs.mjs';
import { startPrometheus } from '../support/prometheus.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';
import { CONTROL_PLANE, startControlPlane } from './control-plane.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const MANIFESTS = join(ROOT, 'packaging/kubernetes');
const MiB = 2 ** 20;
const APPLY = ['apply', '--server-side', '--validate=strict'];

t.setTimeout(900_000);

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const ofKind = (objects, wanted) => objects.find(({ kind }) => kind === wanted);
const meterdIn = ({ containers, initContainers = [] }) =>
  [...containers, ...initContainers].find(({ name }) => name === 'meterd');
const hasLabels = (labels, wanted) => Object.entries(wanted).every(([name, value]) => labels[name] === value);
const portsOf = (ports) => ports.map(({ port, containerPort, protocol }) => `${port ?? containerPort}/${protocol}`);

/** Returns the objects of a kustomization. This needs no cluster, and is given none. */
function render(folder) {
  const text = execFileSync('kubectl', ['--kubeconfig=/dev/null', 'kustomize', folder], { encoding: 'utf8' });
  return parseAllDocuments(text).map((document) => document.toJS());
}

/** Returns the objects of `server` or `sidecar`, with the template of their pods and meterd's container in it. */
function workload(name) {
  const objects = render(join(MANIFESTS, name));
  const { template } = (ofKind(objects, 'StatefulSet') ?? ofKind(objects, 'Deployment')).spec;
  return { objects, template, container: meterdIn(template.spec) };
}

/** Returns a folder with the manual's own kustomization, beside a copy of the manifests. */
function overlayOfManual() {
  const blocks = read('docs/containers.md').matchAll(/^```yaml\n# (my-meterd\/\S+)\n([^]*?)^```/gm);
  const folder = scratch();
  cpSync(MANIFESTS, join(folder, 'packaging/kubernetes'), { recursive: true });
  mkdirSync(join(folder, 'my-meterd'));
  for (const [, path, text] of blocks) {
    writeFileSync(join(folder, path), text);
    const [, addition] = /^# Use it with: (.*\n)/.exec(text) ?? [];
    if (addition) appendFileSync(join(folder, 'my-meterd/kustomization.yaml'), addition);
  }
  return join(folder, 'my-meterd');
}

/** Starts the daemon with the pod's arguments and files. Only its addresses and its folders are the test's. */
async function startAsInPod(t, objects, container, env) {
  const args = container.args.map((arg) => arg.replace('/etc/meterd/', ''));
  const files = ofKind(objects, 'ConfigMap')?.data;
  const daemon = await Daemon.create([], { files, env });
  const addresses = daemon.args.filter((arg) => arg.includes('listen'));
  daemon.flags = [...args, ...addresses, '--otlp.listen-grpc=127.0.0.1:0'];
  t.teardown(() => daemon.stop('SIGKILL'));
  return daemon.start();
}

/** The variables that a kubelet gives every pod in a Service's namespace, unless the pod declines them. */
function serviceLinks({ metadata, spec: { ports } }) {
  const upper = (name) => name.toUpperCase().replaceAll('-', '_');
  const host = '10.96.0.7';
  const url = ({ protocol, port }) => `${protocol.toLowerCase()}://${host}:${port}`;
  const links = { SERVICE_HOST: host, SERVICE_PORT: ports[0].port, PORT: url(ports[0]) };
  for (const each of ports) {
    const link = `PORT_${each.port}_${each.protocol}`;
    links[`SERVICE_PORT_${upper(each.name)}`] = links[`${link}_PORT`] = each.port;
    Object.assign(links, { [link]: url(each), [`${link}_PROTO`]: each.protocol.toLowerCase(), [`${link}_ADDR`]: host });
  }
  return Object.fromEntries(Object.entries(links).map(([key, value]) => [`${upper(metadata.name)}_${key}`, value]));
}

/** The most that a daemon with these arguments may take, in MiB, by the bound in docs/limits.md. */
function memoryBound(args, idleMiB) {
  const bound = /idle size, plus ([\d.]+) times `--limits.max-memory`, plus (\d+) MiB/.exec(read('docs/limits.md'));
  const setting = (name) => {
    const given = args.findLast((arg) => arg.startsWith(`--${name}=`))?.split('=')[1];
    const value = given ?? new RegExp(`\`--${name}\` +\\| \`(\\w+)\``).exec(read('docs/settings.md'))[1];
    return /^\d+$/.test(value) ? Number(value) : parseSize(value) / MiB;
  };
  const series = Number(bound[1]) * setting('limits.max-memory') + Number(bound[2]);
  // The kernel doubles each worker's read buffer, and charges it to the container.
  const socketQueues = setting('workers') * 2 * setting('statsd.read-buffer');
  const remoteWriteQueue = 20;
  return idleMiB + series + setting('limits.max-bytes-in-flight') + socketQueues + remoteWriteQueue;
}

/** Options for a test that has Prometheus find pods. Debian builds its Prometheus without that. */
function needsDiscovery() {
  const program = findProgram('prometheus');
  const hasDiscovery = program && readFileSync(program).includes('prometheus/discovery/kubernetes');
  return needsThat(hasDiscovery, "a Prometheus with Kubernetes discovery, such as conda-forge's");
}

for (const name of ['server', 'sidecar', 'manual']) {
  t.test(`the daemon runs with the ${name}'s arguments, within its memory request`, needs('kubectl'), async (t) => {
    const objects = name === 'manual' ? render(overlayOfManual()) : workload(name).objects;
    const container = meterdIn(objects.find(({ spec }) => spec?.template).spec.template.spec);
    const links = serviceLinks(ofKind(workload('server').objects, 'Service'));
    t.match(links, { METERD_PORT: 'udp://', METERD_SERVICE_PORT_STATSD_TCP: 9125 });
    const daemon = await startAsInPod(t, objects, container, links);
    t.notMatch(daemon.log, 'METERD_', "a Service's variables are neither settings nor worth a warning");

    for (const { httpGet } of [
      container.startupProbe,
      container.livenessProbe,
      container.readinessProbe ?? [],
    ].flat()) {
      t.equal(container.ports.find(({ name }) => name === httpGet.port).containerPort, 9102);
      t.equal((await daemon.get(httpGet.path)).status, 200, httpGet.path);
    }
    await daemon.udp('{"api":"Checkout","error":"CARD_DECLINED"}');
    const samples = await daemon.afterLines(1);
    t.equal(total(samples, 'api_events_total'), 1);

    const { requests, limits } = container.resources;
    const requestMiB = Number(/^(\d+)Mi$/.exec(requests.memory)[1]);
    const boundMiB = Math.ceil(memoryBound(container.args, total(samples, 'process_resident_memory_bytes') / MiB));
    t.ok(boundMiB <= requestMiB && requestMiB <= 1.25 * boundMiB, `${requestMiB} MiB suit a bound of ${boundMiB}`);
    t.strictSame(limits, { memory: requests.memory }, 'it can have all that it may use, and is never throttled');
    t.equal(await daemon.stop(), 0);
  });
}

t.test('the manifests agree with the image, the release and each other', needs('kubectl'), async (t) => {
  const containerFile = read('packaging/container/Containerfile');
  const { version } = JSON.parse(read('package.json'));
  for (const { template, container } of [workload('server'), workload('sidecar')]) {
    const { runAsUser, runAsGroup } = { ...template.spec.securityContext, ...container.securityContext };
    t.match(containerFile, `\nUSER ${runAsUser}:${runAsGroup}\n`);
    t.match(containerFile, `\nVOLUME ${container.volumeMounts[0].mountPath}\n`);
    t.equal(container.securityContext.readOnlyRootFilesystem, true);
    const [, tag] = /^meterd:([\d.]+)$/.exec(container.image);
    t.ok(tag.localeCompare(version, 'en', { numeric: true }) >= 0, `the tag ${tag} is not behind version ${version}`);
  }
  const { objects, template, container } = workload('server');
  const services = objects.filter(({ kind }) => kind === 'Service');
  for (const { spec } of services) t.ok(hasLabels(template.metadata.labels, spec.selector));
  const { ports } = services.find(({ metadata }) => metadata.name === 'meterd').spec;
  const targets = ports.map(({ targetPort }) => container.ports.find(({ name }) => name === targetPort));
  t.strictSame(portsOf(targets), portsOf(ports));
  const headless = services.find(({ spec }) => spec.clusterIP === 'None');
  t.equal(ofKind(objects, 'StatefulSet').spec.serviceName, headless.metadata.name);
});

t.test('promtool takes the scrape config', needs('promtool'), async (t) => {
  const config = parse(read('packaging/kubernetes/prometheus.yml'));
  // Debian's promtool does not know this key. The last test gives it to a Prometheus that does.
  delete config.scrape_configs[0].kubernetes_sd_configs;
  const cwd = scratch({ 'prometheus.yml': JSON.stringify(config) });
  t.match(execFileSync('promtool', ['check', 'config', 'prometheus.yml'], { cwd, encoding: 'utf8' }), 'SUCCESS');
});

t.test('against a real API server', needs(...CONTROL_PLANE), async (t) => {
  const cluster = await startControlPlane(t);
  async function restrictedNamespace(name) {
    const levels = ['enforce', 'warn'].map((mode) => `pod-security.kubernetes.io/${mode}=restricted`);
    await cluster.kubectl(['create', 'namespace', name]);
    await cluster.kubectl(['label', 'namespace', name, ...levels]);
    const account = ['get', `--namespace=${name}`, 'serviceaccount/default'];
    await until(async () => (await cluster.attempt(account)).status === 0, 'the controllers', 120_000);
  }
  const firstPod = (namespace) => until(async () => (await cluster.get(namespace, 'pods')).items[0], 'a pod', 120_000);

  for (const name of ['server', 'sidecar']) {
    await t.test(`the ${name} is valid, and its pod is admitted at the restricted level`, async (t) => {
      await restrictedNamespace(name);
      await cluster.kubectl([...APPLY, `--namespace=${name}`, '--kustomize', join(MANIFESTS, name)]);
      // A server drops the fields of features that it lacks, so all must be found again.
      t.has((await firstPod(name)).spec, { ...workload(name).template.spec, volumes: [] });
    });
  }

  await t.test("the server's pod has its claim and its config", async (t) => {
    const { volumes } = (await firstPod('server')).spec;
    const { claimName } = volumes.find(({ name }) => name === 'data').persistentVolumeClaim;
    t.equal((await cluster.get('server', 'persistentvolumeclaim', claimName)).metadata.name, 'data-meterd-0');
    const { configMap } = volumes.find(({ name }) => name === 'config');
    t.ok((await cluster.get('server', 'configmap', configMap.name)).data['meterd.yml']);
  });

  await t.test('these checks refuse a misspelt field, and a pod that may run as root', async (t) => {
    const text = JSON.stringify(ofKind(workload('server').objects, 'StatefulSet'));
    const apply = (from, to) =>
      cluster.attempt(
        [...APPLY, '--namespace=server', '--dry-run=server', '--warnings-as-errors', '--filename=-'],
        text.replace(from, to),
      );
    t.match(await apply('"startupProbe"', '"startProbe"'), { status: 1, stderr: /startProbe/ });
    t.match(await apply('"runAsNonRoot":true,', ''), { status: 1, stderr: /violate PodSecurity "restricted/ });
  });

  await t.test("the manual's kustomization applies, and keeps port 9125 for both protocols", async (t) => {
    await restrictedNamespace('monitoring');
    await cluster.kubectl([...APPLY, '--kustomize', overlayOfManual()]);
    const { image, ports } = meterdIn((await firstPod('monitoring')).spec);
    t.equal(image, `registry.example/${workload('server').container.image}`);
    const service = await cluster.get('monitoring', 'service/meterd');
    for (const list of [ports, service.spec.ports]) {
      t.strictSame(portsOf(list), ['9125/UDP', '9125/TCP', '9126/TCP', '4317/TCP', '9102/TCP']);
    }
  });

  await t.test('Prometheus finds each pod once, and names it alike by both set-ups', needsDiscovery(), async (t) => {
    await restrictedNamespace('scraped');
    const monitor = ofKind(render(join(MANIFESTS, 'pod-monitor')), 'PodMonitor');
    for (const name of ['server', 'sidecar']) {
      const { objects, template, container } = workload(name);
      t.ok(hasLabels(template.metadata.labels, monitor.spec.selector.matchLabels));
      const daemon = await startAsInPod(t, objects, container);
      await daemon.post('{"api":"Checkout","error":"NONE","labels":{"service":"shop","pod":"shop-1"}}');
      await standInForKubelet(cluster, name, template, daemon);
    }
    await cluster.kubectl(['create', 'clusterrole', 'prometheus', '--verb=list,watch', '--resource=pods']);
    await cluster.kubectl([
      'create',
      'clusterrolebinding',
      'prometheus',
      '--clusterrole=prometheus',
      '--user=prometheus',
    ]);

    const [plain] = parse(read('packaging/kubernetes/prometheus.yml')).scrape_configs;
    plain.kubernetes_sd_configs[0].kubeconfig_file = cluster.prometheusConfig;
    const jobs = [plain, { ...plain, relabel_configs: rulesOfOperator(monitor), job_name: 'scraped/meterd' }];
    const checks = jobs.map(async (job) => {
      const prometheus = await startPrometheus(t, { scrape_configs: [{ ...job, scrape_interval: '1s' }] });
      await until(async () => (await prometheus.value('sum(api_events_total)')) === 2, 'both events', 120_000);
      const series = (await prometheus.query('api_events_total')).map(({ metric }) => metric);
      const labels = { __name__: 'api_events_total', api: 'Checkout', error: 'NONE', service: 'shop', pod: 'shop-1' };
      t.strictSame(
        series.sort((a, b) => a.instance.localeCompare(b.instance)),
        ['scraped/server', 'scraped/sidecar'].map((instance) => ({ ...labels, job: 'meterd', instance })),
      );
      t.equal(await prometheus.value('count(up)'), 2, 'no other port is a target');
    });
    await Promise.all(checks);
  });
});

/** Makes a pod from `template`, and reports it as running at the address of `daemon`. */
async function standInForKubelet(cluster, name, { metadata, spec }, daemon) {
  const container = meterdIn(spec);
  // All ports lead to the daemon, so that even a wrong scrape config reaches nothing else.
  for (const port of container.ports) port.containerPort = daemon.webPort;
  spec.volumes = container.volumeMounts.map(({ name }) => ({ name, emptyDir: {} }));
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { ...metadata, name }, spec };
  const { status, stderr } = await cluster.attempt(['create', '--namespace=scraped', '-f', '-'], JSON.stringify(pod));
  if (status !== 0) throw new Error(stderr);
  const running = JSON.stringify({ status: { phase: 'Running', podIP: '127.0.0.1', podIPs: [{ ip: '127.0.0.1' }] } });
  await cluster.kubectl(['patch', '--namespace=scraped', `pod/${name}`, '--subresource=status', `--patch=${running}`]);
}

/** The relabel rules that the Prometheus Operator makes of a PodMonitor: its own, and then the monitor's. */
function rulesOfOperator({ spec }) {
  const [{ port, relabelings }] = spec.podMetricsEndpoints;
  const copy = (from, to) => ({ source_labels: [`__meta_kubernetes_${from}`], target_label: to });
  return [
    { action: 'keep', source_labels: ['__meta_kubernetes_pod_container_port_name'], regex: port },
    copy('namespace', 'namespace'),
    copy('pod_name', 'pod'),
    copy('pod_container_name', 'container'),
    { target_label: 'endpoint', replacement: port },
    ...relabelings.map(({ sourceLabels, targetLabel, ...rest }) => {
      return { ...rest, source_labels: sourceLabels, target_label: targetLabel };
    }),
  ];
}
