import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { scratch } from './scratch.mjs';
import { until } from './until.mjs';

// Node has no Unix datagram sockets. Reading without room for descriptors closes them, which answers a BARRIER.
const LISTENER = `
import json, socket, sys
listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
listener.bind(sys.argv[1].replace('@', '\\0'))
print('""', flush=True)
while True:
    print(json.dumps(listener.recv(4096).decode()), flush=True)
`;

/** Stands in for systemd's NOTIFY_SOCKET until the test `t` ends. `fields` gathers what arrives. Needs `python3`. */
export async function notifySocket(t, { abstract = false } = {}) {
  const path = (abstract ? '@' : '') + join(scratch(), 'notify');
  const child = spawn('python3', ['-c', LISTENER, path], { stdio: ['ignore', 'pipe', 'inherit'] });
  t.teardown(() => child.kill());
  const fields = [];
  let isBound = false;
  createInterface(child.stdout).on('line', (line) => {
    isBound = true;
    const message = JSON.parse(line);
    fields.push(...message.split('\n').filter((field) => field !== '' && field !== 'BARRIER=1'));
  });
  await until(() => isBound, 'the notification socket');
  return { path, fields, count: (field) => fields.filter((other) => other === field).length };
}
