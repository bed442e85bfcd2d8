import { type Libc, Linux } from '../../../net/libc.js';
import { decodeInet, formatEndpoint, MAX_INET_ADDRESS_BYTES } from '../../../net/socket-address.js';
import { type Inbox, InboxAt } from '../../scan/inbox.js';

/** For each datagram: a `struct mmsghdr` in an array of them, and further on its `struct iovec` and its sender. */
const enum At {
  Name = 0,
  NameLength = 8,
  Vector = 16,
  VectorLength = 24,
  Received = 56,
  HeaderBytes = 64,
  Vectors = HeaderBytes * InboxAt.Datagrams,
  VectorBytes = 16,
  Names = Vectors + VectorBytes * InboxAt.Datagrams,
  NameBytes = 32,
  End = Names + NameBytes * InboxAt.Datagrams,
}

export const MAX_DATAGRAM_BYTES = 65_536;

/** Reads many datagrams into the inbox with one `recvmmsg`. */
export class MultiReceiver {
  private readonly memory = new ArrayBuffer(At.End);
  private readonly bytes = Buffer.from(this.memory);
  private readonly words = new Int32Array(this.memory);
  private readonly lastName = new Int32Array(At.NameBytes / 4);
  private lastSender: string | null = null;

  /** `hasSenders` is false for a Unix socket, whose senders have no address. */
  constructor(
    private readonly libc: Libc,
    private readonly fd: number,
    private readonly hasSenders: boolean,
    { memory: inboxMemory }: Inbox,
  ) {
    const { bytes } = this;
    const [own, inbox] = [libc.addressOf(this.memory), libc.addressOf(inboxMemory)];
    for (let i = 0; i < InboxAt.Datagrams; i++) {
      const [header, vector] = [i * At.HeaderBytes, At.Vectors + i * At.VectorBytes];
      if (hasSenders) bytes.writeBigUInt64LE(own + BigInt(At.Names + i * At.NameBytes), header + At.Name);
      if (hasSenders) bytes.writeUInt32LE(MAX_INET_ADDRESS_BYTES, header + At.NameLength);
      bytes.writeBigUInt64LE(own + BigInt(vector), header + At.Vector);
      bytes.writeBigUInt64LE(1n, header + At.VectorLength);
      bytes.writeBigUInt64LE(inbox + BigInt(InboxAt.Start + i * InboxAt.Stride), vector);
      // One byte more than is allowed, so that a datagram that was cut short shows.
      bytes.writeBigUInt64LE(BigInt(MAX_DATAGRAM_BYTES + 1), vector + 8);
    }
  }

  /** Returns how many datagrams there are, up to `most`, without waiting. */
  receive(most: number): number {
    return Math.max(this.libc.recvmmsg(this.fd, this.bytes, most, Linux.MSG_DONTWAIT, null), 0);
  }

  length(datagram: number): number {
    return this.words[(datagram * At.HeaderBytes + At.Received) >> 2];
  }

  /** A sender of bad lines tends to send many, so the text of the last address is kept. */
  sender(datagram: number): string | null {
    const { words, lastName } = this;
    const at = At.Names + datagram * At.NameBytes;
    let differences = 0;
    for (let i = 0; i < lastName.length; i++) differences |= lastName[i] ^ words[(at >> 2) + i];
    if (!this.hasSenders || differences === 0) return this.lastSender;
    lastName.set(words.subarray(at >> 2, (at + At.NameBytes) >> 2));
    const endpoint = decodeInet(this.bytes.subarray(at));
    return (this.lastSender = endpoint ? formatEndpoint(endpoint) : null);
  }
}
