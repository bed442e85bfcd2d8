// Protobuf's wire format, written straight into an append buffer. A library would first want an object for each
// label and bucket of up to a million series. Every field number here is below 16, so a tag is one byte.
import type { AppendBuffer } from './append-buffer.js';

const enum Wire {
  Varint = 0,
  Fixed64 = 1,
  Delimited = 2,
}

/** Longer text is quicker to hand to the runtime than to copy by hand. */
const SHORT_TEXT_LENGTH = 48;
/** The largest double that an `int64` holds. */
const MAX_INTEGER = 2 ** 63 - 1024;

export function uintField(out: AppendBuffer, field: number, value: number): void {
  out.reserve(11);
  out.byte((field << 3) | Wire.Varint);
  out.varint(Math.min(value, MAX_INTEGER));
}

export function sintField(out: AppendBuffer, field: number, value: number): void {
  out.byte((field << 3) | Wire.Varint);
  zigzag(out, value);
}

/** A signed number with no tag, as in a packed field. */
export function zigzag(out: AppendBuffer, value: number): void {
  // The sign goes into the first byte by itself, because twice a large count plus one is not exact in a double.
  const magnitude = Math.min(value < 0 ? -value - 1 : value, MAX_INTEGER);
  const rest = Math.floor(magnitude / 64);
  out.reserve(10);
  out.byte(((magnitude % 64) << 1) | (value < 0 ? 1 : 0) | (rest > 0 ? 128 : 0));
  if (rest > 0) out.varint(rest);
}

export function doubleField(out: AppendBuffer, field: number, value: number): void {
  out.byte((field << 3) | Wire.Fixed64);
  out.float64(value);
}

/** A double given as its eight bytes: JavaScript is free to change the bits of a NaN. */
export function doubleBitsField(out: AppendBuffer, field: number, bits: Uint8Array): void {
  out.byte((field << 3) | Wire.Fixed64);
  out.append(bits);
}

export function textField(out: AppendBuffer, field: number, text: string): void {
  const start = beginField(out, field);
  if (text.length > SHORT_TEXT_LENGTH || !appendAscii(out, text)) out.text(text);
  endField(out, start);
}

/** A message of a name and a value, which both the scrape format and remote write use for a label. */
export function labelField(out: AppendBuffer, field: number, name: string, value: string): void {
  const start = beginField(out, field);
  textField(out, 1, name);
  textField(out, 2, value);
  endField(out, start);
}

/** Opens a nested message or a packed field. Write its contents, then give the result to `endField`. */
export function beginField(out: AppendBuffer, field: number): number {
  out.reserve(2);
  out.bytes[out.length] = (field << 3) | Wire.Delimited;
  return (out.length += 2);
}

/** One byte was left for the length; contents of 128 bytes or more move up to make room for the rest. */
export function endField(out: AppendBuffer, start: number): void {
  const length = out.length - start;
  if (length < 128) {
    out.bytes[start - 1] = length;
    return;
  }
  const extra = Math.floor((31 - Math.clz32(length)) / 7);
  out.reserve(extra);
  out.bytes.copyWithin(start + extra, start, out.length);
  out.length = start - 1;
  out.varint(length);
  out.length += length;
}

function appendAscii(out: AppendBuffer, text: string): boolean {
  out.reserve(text.length);
  const { bytes, length } = out;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 127) return false;
    bytes[length + i] = code;
  }
  out.length += text.length;
  return true;
}
