import { MeterdError } from '../../protocol/model/error.js';

const FIRST_FD = 3;
const MAX_SOCKETS = 1024;

/**
 * The descriptors that the service manager passed, by their `FileDescriptorName=`: see sd_listen_fds(3). They may
 * be blocking. The variables are removed from `env`, so only the first call finds them.
 */
export function activatedSockets(
  known: readonly string[],
  env: NodeJS.ProcessEnv = process.env,
): Partial<Record<string, number[]>> {
  const { LISTEN_PID: pid, LISTEN_FDS: count, LISTEN_FDNAMES: nameList } = env;
  delete env.LISTEN_PID;
  delete env.LISTEN_FDS;
  delete env.LISTEN_FDNAMES;
  if (pid !== String(process.pid) || count === undefined) return {};
  if (!/^\d+$/.test(count) || Number(count) > MAX_SOCKETS) {
    throw new MeterdError('usage', `LISTEN_FDS is ${JSON.stringify(count)}; it must be from 0 to ${MAX_SOCKETS}`);
  }

  const names = nameList?.split(':') ?? [];
  const sockets: Record<string, number[]> = {};
  for (let index = 0; index < Number(count); index++) {
    const name = known.find((each) => each === names[index]);
    if (!name) {
      const given = names[index] ? `the name ${JSON.stringify(names[index])}` : 'no name';
      throw new MeterdError(
        'usage',
        `the socket passed as descriptor ${FIRST_FD + index} has ${given}; ` +
          `set FileDescriptorName= in its unit to one of ${known.join(', ')}`,
      );
    }
    (sockets[name] ??= []).push(FIRST_FD + index);
  }
  return sockets;
}
