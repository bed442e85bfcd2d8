import { MAX_LINE_BYTES } from '../../../protocol/model/limits.js';
import { LineCutter, Lines } from '../line-cutter.js';
import { MAX_WRAPPED_BYTES, type Pieces, Unwrapper, type Wrapper } from './unwrapper.js';

/** All that a `LineSource` remembers: the start of the file's last line, and the pieces of wrapped lines. */
export type Unfinished = Pieces & { line?: Buffer };

/** Turns the bytes of one log into lines to send. The same start and the same bytes always give the same lines. */
export class LineSource {
  private readonly cutter: LineCutter;
  private readonly unwrapper: Unwrapper | undefined;

  constructor(wrapper: Wrapper | undefined, { line, ...pieces }: Unfinished = {}) {
    this.cutter = new LineCutter(wrapper ? MAX_WRAPPED_BYTES : MAX_LINE_BYTES, line);
    this.unwrapper = wrapper && new Unwrapper(wrapper, pieces);
  }

  get hasBareLines(): boolean {
    return this.unwrapper?.hasBareLines ?? false;
  }

  get unfinished(): Unfinished {
    return { line: this.cutter.unfinished, ...this.unwrapper?.pieces };
  }

  /** With `endsLine`, a line ends after `bytes` even without a newline. The result is borrowed, as a cutter's is. */
  push(bytes: Buffer, endsLine = false): Lines {
    const lines = endsLine ? this.cutter.end(bytes) : this.cutter.push(bytes);
    return this.unwrapper ? new Lines(this.unwrapper.push(lines.bytes)) : lines;
  }

  /** Returns the wrapped lines whose last piece has not come. */
  unjoined(): Lines {
    return new Lines(this.unwrapper?.unjoined() ?? Buffer.alloc(0));
  }
}
