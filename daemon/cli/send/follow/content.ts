import { createHash } from 'node:crypto';
import { readSync } from 'node:fs';
import { NEWLINE } from '../../../../protocol/wire/bytes.js';
import { skipNuls } from '../../line-cutter.js';
import type { FileFingerprint } from './state.js';

/** A hash covers this many bytes at most. */
const SAMPLE_BYTES = 4096;
const BLOCK_BYTES = 256 * 1024;

export function hashOf(data: Buffer | string): string {
  return createHash('sha256').update(data).digest('base64url').slice(0, 16);
}

/** Fills `target` from `position` on, and returns the part of it that the file had bytes for. */
export function readInto(fd: number, target: Buffer, position: number): Buffer {
  let done = 0;
  for (let count = 1; count > 0 && done < target.length; done += count) {
    count = readSync(fd, target, done, target.length - done, position + done);
  }
  return target.subarray(0, done);
}

export function readAt(fd: number, position: number, length: number): Buffer {
  return readInto(fd, Buffer.allocUnsafe(length), position);
}

/** Returns the hash of the line that `bytes` start with, or nothing while that line is short and unfinished. */
export function headOf(bytes: Buffer): string {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  const length = sample.indexOf(NEWLINE) + 1;
  if (length > 0) return hashOf(sample.subarray(0, length));
  return sample.length === SAMPLE_BYTES ? hashOf(sample) : '';
}

/** Returns where the NULs from `position` on end. A writer that does not append leaves them when its file is truncated. */
export function endOfNuls(fd: number, position: number): number {
  let bytes = readAt(fd, position, 1);
  if (bytes[0] !== 0) return position;
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  for (; bytes[0] === 0; bytes = readInto(fd, block, position)) position += skipNuls(bytes, 0);
  return position;
}

export function headAt(fd: number, position: number): string {
  return headOf(readAt(fd, position, SAMPLE_BYTES));
}

/** Returns the hash of a file's first line. */
export function findHead(fd: number): string {
  return headAt(fd, endOfNuls(fd, 0));
}

/** Whether the file starts with several lines, and all the same. */
export function isMonotonous(fd: number): boolean {
  const lines = readAt(fd, 0, SAMPLE_BYTES).toString('latin1').split('\n').slice(0, -1);
  return lines.length > 1 && new Set(lines).size === 1;
}

export function tailAt(fd: number, offset: number): string {
  return hashOf(bytesBefore(fd, offset));
}

export function hasHead(fd: number, { start, head }: FileFingerprint): boolean {
  return head === '' || headAt(fd, start) === head;
}

export function hasFront(fd: number, print: FileFingerprint): boolean {
  const { start, front, frontBytes } = print;
  return frontBytes === 0 ? hasHead(fd, print) : hashOf(readAt(fd, start, frontBytes)) === front;
}

export function hasFingerprint(fd: number, print: FileFingerprint): boolean {
  return hasFront(fd, print) && hasTail(fd, print);
}

export function hasTail(fd: number, { offset, tail }: FileFingerprint): boolean {
  return tail === '' || tailAt(fd, offset) === tail;
}

/** Takes in the bytes that a short file has gained, unless those before them have changed. */
export function extendFront(fd: number, print: FileFingerprint): void {
  if (print.frontBytes === SAMPLE_BYTES) return;
  const sample = readAt(fd, print.start, SAMPLE_BYTES);
  if (print.frontBytes > 0 && hashOf(sample.subarray(0, print.frontBytes)) !== print.front) return;
  // NULs may be room that the writer will fill.
  const bytes = sample.subarray(0, sample.findLastIndex((byte) => byte !== 0) + 1);
  Object.assign(print, { head: headOf(bytes), front: hashOf(bytes), frontBytes: bytes.length });
}

/** Whether the first `size` bytes of two files start and end alike. */
export function agreeUpTo(size: number, fd: number, otherFd: number): boolean {
  return [Math.min(size, SAMPLE_BYTES), size].every((end) => bytesBefore(fd, end).equals(bytesBefore(otherFd, end)));
}

/** Returns where the last line starts if it is unfinished, or else `size`. */
export function endOfLastLine(fd: number, size: number): number {
  for (let end = size; end > 0; end -= SAMPLE_BYTES) {
    const at = bytesBefore(fd, end).lastIndexOf(NEWLINE);
    if (at >= 0) return Math.max(0, end - SAMPLE_BYTES) + at + 1;
  }
  return 0;
}

function bytesBefore(fd: number, end: number): Buffer {
  const length = Math.min(end, SAMPLE_BYTES);
  return readAt(fd, end - length, length);
}
