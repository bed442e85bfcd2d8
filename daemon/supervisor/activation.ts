import { MeterdError } from '../../protocol/model/error.js';

const NAMES = ['udp', 'tcp', 'http', 'web', 'unixgram'] as const;
const FIRST_FD = 3;
const MAX_SOCKETS = 1024;

export type ActivatedSockets = Partial<Record<(typeof NAMES)[number], number[]>>;

/**
 * The descriptors that the service manager passed, by their `FileDescriptorName=`: see sd_listen_fds(3). They may
 * be blocking. The variables are removed from `env`, so only the first call finds them.
 */
export function activatedSockets(env: NodeJS.ProcessEnv = process.env): ActivatedSockets {
  const { LISTEN_PID: pid, LISTEN_FDS: count, LISTEN_FDNAMES: nameList } = env;
  delete env.LISTEN_PID;
  delete env.LISTEN_FDS;
  delete env.LISTEN_FDNAMES;
  if (pid !== String(process.pid) || count === undefined) return {};
  if (!/^\d+$/.test(count) || Number(count) > MAX_SOCKETS) {
    throw new MeterdError('usage', `LISTEN_FDS is ${JSON.stringify(count)}; it must be from 0 to ${MAX_SOCKETS}`);
  }

  const names = nameList?.split(':') ?? [];
  const sockets: ActivatedSockets = {};
  for (let index = 0; index < Number(count); index++) {
    const name = NAMES.find((known) => known === names[index]);
    if (!name) {
      const given = names[index] ? `the name ${JSON.stringify(names[index])}` : 'no name';
      throw new MeterdError(
        'usage',
        `the socket passed as descriptor ${FIRST_FD + index} has ${given}; ` +
          `set FileDescriptorName= in its unit to one of ${NAMES.join(', ')}`,
      );
    }
    (sockets[name] ??= []).push(FIRST_FD + index);
  }
  return sockets;
}
