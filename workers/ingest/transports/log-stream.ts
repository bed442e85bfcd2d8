import { SyslogFramer } from '../../../protocol/logs/syslog-framer.js';
import type { Framing } from './stream.js';
import { TcpLines } from './tcp.js';

/** Reads a log from TCP connections, as bare lines or in syslog's frames. */
export class LogStream extends TcpLines {
  protected override framingOf(): Framing {
    const framer = new SyslogFramer((refusal, start) => this.sink.rejectUnread(refusal, start));
    const count = (lines: Buffer): void => {
      if (lines.length > 0) this.count(lines);
    };
    return { take: (chunk) => count(framer.push(chunk)), end: () => count(framer.end()), close: () => framer.close() };
  }
}
