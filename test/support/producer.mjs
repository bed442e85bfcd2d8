// The producers' protocol by hand, for tests that choose each header themselves.

/** Joins, and returns what sends that generation's requests. */
export async function join(daemon, id, { token, description } = {}) {
  const path = `/v1/producers/${id}`;
  const headers = token ? { 'Meterd-Join-Token': token } : {};
  const reply = await daemon.post(description && JSON.stringify(description), { path, headers });
  if (reply.status !== 200) throw new Error(`joining answered ${reply.status}: ${reply.text}`);
  return producerAt(daemon, id, reply.body.generation);
}

export function producerAt(daemon, id, generation) {
  const path = `/v1/producers/${id}`;
  const headers = { 'Meterd-Generation': generation };
  return {
    generation,
    send: (sequence, lines = 'hits:1|c') =>
      daemon.post(lines, { headers: { ...headers, 'Meterd-Producer': id, 'Meterd-Sequence': sequence } }),
    describe: (description) =>
      daemon.post(JSON.stringify(description), { path: `${path}/description`, method: 'PUT', headers }),
    leave: () => daemon.post(undefined, { path, method: 'DELETE', headers }),
  };
}
