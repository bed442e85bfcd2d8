// Takes a line out of the JSON string in which a log shipper has sent it.
import { Area } from '../../layout';
import { Ascii, byteAt, copyOver, findBefore, isDigit } from '../bytes';
import { isVisible } from './classes';

/** `00` as a little-endian word. */
const TWO_ZEROS = 0x3030;

/**
 * Writes the text of a valid string to `Area.LogText`, without the white space around it and with a newline after it.
 * Returns the place of that newline, or 0 if the text is left to the plain reader.
 */
export function unwrap(at: usize, end: usize): usize {
  let to: usize = Area.LogText;
  while (byteAt(at) == Ascii.Space) at++;
  while (true) {
    const escape = findBefore(at, end, Ascii.Backslash);
    to = copyOver(to, at, <u32>(escape - at));
    if (escape == end) break;
    let byte = byteAt(escape + 1);
    at = escape + 2;
    if (byte == Ascii.U) {
      byte = 16 * hexValue(byteAt(at + 2)) + hexValue(byteAt(at + 3));
      if (load<u16>(at) != TWO_ZEROS || !isVisible(byte)) return 0;
      at += 4;
    } else if (byte == Ascii.N && at == end) break;
    else if (byte == Ascii.T) byte = Ascii.Tab;
    else if (byte == Ascii.R) byte = Ascii.Return;
    else if (byte != Ascii.Quote && byte != Ascii.Backslash && byte != Ascii.Slash) return 0;
    store<u8>(to++, byte);
  }
  while (to > <usize>Area.LogText && (byteAt(to - 1) == Ascii.Space || byteAt(to - 1) == Ascii.Return)) to--;
  store<u8>(to, Ascii.Newline);
  return isVisible(byteAt(Area.LogText)) && isVisible(byteAt(to - 1)) ? to : 0;
}

function hexValue(byte: i32): i32 {
  return isDigit(byte) ? byte - Ascii.Zero : (byte | Ascii.LowerCase) - Ascii.A + 10;
}
