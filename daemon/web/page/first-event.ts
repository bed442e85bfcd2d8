import type { Status } from '../../../protocol/api/web-port.js';

const EVENT = `'{"api":"Fetch","error":"NOT_LEADER_OR_FOLLOWER"}'`;

/** A shell command that sends one event to a listener that is on. `pageHost` stands in for "every address". */
export function firstEventCommand(listeners: Status['listeners'], pageHost: string): string {
  const { http, udp, tcp, unixgram } = listeners;
  const reachable = (address: string): string => address.replace(/^(0\.0\.0\.0|\[::\]|::)?(?=:\d+$)/, () => pageHost);
  const hostAndPort = (address: string): string => reachable(address).replace(/^\[?(.*?)\]?:(\d+)$/, '$1 $2');
  if (http !== null) {
    const url = `${listeners.httpTls ? 'https' : 'http'}://${reachable(http)}/v1/events`;
    const login = listeners.httpAuth ? ' -H "Authorization: Bearer $TOKEN"' : '';
    const hint = listeners.httpAuth ? '  # or -u USER for basic auth' : '';
    return `curl ${url.includes('[') ? `'${url}'` : url}${login} -d ${EVENT}${hint}`;
  }
  if (udp !== null) return `echo ${EVENT} | nc -u -w1 ${hostAndPort(udp)}`;
  if (tcp !== null) return `echo ${EVENT} | nc -w1 ${hostAndPort(tcp)}`;
  if (unixgram !== null) return `echo ${EVENT} | nc -uU -w1 '${unixgram.replaceAll("'", "'\\''")}'`;
  return '# No listener is on. Start meterd with --http.listen-address=127.0.0.1:9126';
}
