import { fstatSync, writeFile } from 'node:fs';

export interface WriteOutcomes {
  onWritten(): void;
  /** The write failed, and some or all of these lines are lost. */
  onFailed(lines: number): void;
}

/**
 * Node writes to a file or a terminal on the calling thread, so a disk that hangs, or Ctrl-S, would stop the daemon.
 * This hands the stream's writes to Node's thread pool instead, one at a time and in order. The stream itself is changed
 * so that Node's own warnings go the same way. Pipes and sockets never block, and are left alone.
 */
export function writeInBackground(stream: NodeJS.WriteStream & { fd: number }, outcomes: WriteOutcomes): void {
  const status = fstatSync(stream.fd);
  if (status.isFIFO() || status.isSocket()) return;
  const write = (chunks: (Buffer | string)[], done: () => void): void => {
    const bytes = Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));
    writeFile(stream.fd, bytes, (error) => {
      if (error) outcomes.onFailed(bytes.toString('latin1').split('\n').length - 1);
      else if (bytes.length > 0) outcomes.onWritten();
      // The error is not passed on, because it would close the stream, and the disk may recover.
      done();
    });
  };
  stream._write = (chunk: Buffer | string, _encoding, done) => write([chunk], done);
  stream._writev = (entries, done) => {
    const chunks = entries.map(({ chunk }) => chunk as Buffer | string);
    write(chunks, done);
  };
}
