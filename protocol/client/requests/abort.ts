import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** Node keeps the head that it has sent only here. `getHeader` misses what was given to `writeHead`. */
type SentResponse = ServerResponse & { _header?: string | null };

const CONTENT_LENGTH = /\r\ncontent-length: (\d+)\r\n/i;

/** Where the response to a new request starts in the socket's bytes. Behind another one, that is not known. */
export function startOfResponse(socket: Socket & { _httpMessage?: ServerResponse | null }): number {
  return socket._httpMessage ? Infinity : socket.bytesWritten;
}

/** Whether a response that has closed was cut short. `bytesBefore` is from `startOfResponse`. */
export function wasAborted(response: SentResponse, socket: Socket, bytesBefore: number): boolean {
  // Node also calls a response finished when the write of its end has failed.
  if (socket.errored) return true;
  if (response.writableFinished) return false;
  // A client that has all the bytes that were announced may leave before the service calls `end`.
  const head = response._header ?? '';
  const length = CONTENT_LENGTH.exec(head)?.[1];
  return length === undefined || socket.bytesWritten - bytesBefore < head.length + Number(length);
}
