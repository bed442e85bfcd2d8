import { randomFillSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { LineOptions } from '../../../protocol/lines/interpreter.js';
import { labelNameOf, traitsOfLabel } from './label-names.js';
import { Area, LabelTrait, type PieceKind, Style, type Told } from './layout.js';

const PAGE_BYTES = 65_536;

/** What assembly/index.ts exports. Its files say what each function does. A truth is 0 or 1. */
export interface ScannerCode {
  readonly scan: (firstSpan: number, spans: number, onlyCountsRefusals: number, keysBatch: number) => number;
  readonly reset: (styles: number) => void;
  readonly study: (start: number, newline: number, keysBatch: number) => number;
  readonly learnSeries: (slot: number, generation: number, recipe: number) => void;
  readonly forgetSeries: () => void;
  readonly learnLabel: (length: number) => number;
  readonly learnRoute: (metric: number, generation: number, recipe: number, kind: number, bytes: number) => number;
  readonly learnRouteLabel: (label: number, valueLength: number, yields: number) => void;
  readonly scanLog: (firstSpan: number, spans: number, source: number) => number;
  readonly findLogSource: (length: number, mayAdd: number) => number;
  readonly isWorthLearning: (recordAt: number, isContext: number) => number;
  readonly learnRequest: (recordAt: number, noteLength: number) => void;
  readonly forgetRequest: (recordAt: number) => void;
  readonly usedBytes: () => number;
  readonly residentBytes: () => number;
  readonly entryCount: () => number;
  readonly isClogged: () => number;
}

/** The part of the global `WebAssembly` that is used here. TypeScript declares it only for browsers. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => { buffer: ArrayBuffer };
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: ScannerCode };
};

/** The scanner's WebAssembly code, with its memory. */
export class Scanner {
  readonly memory: ArrayBuffer;
  readonly code: ScannerCode;
  readonly bytes: Buffer;
  readonly words: Int32Array;
  readonly doubles: Float64Array;
  /** How often the tables were emptied. */
  resets = 0;
  private apiLabel = '';
  private isDropped: (label: string) => boolean = () => false;

  /** Throws where Node has no WebAssembly, or no address space for its memory, or the processor has no vectors. */
  constructor() {
    const pages = Area.End / PAGE_BYTES;
    const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
    const bytes = (this.bytes = Buffer.from((this.memory = memory.buffer)));
    this.words = new Int32Array(this.memory);
    this.doubles = new Float64Array(this.memory);
    const host = {
      parseNumber: (start: number, end: number) => Number(bytes.toString('latin1', start, end)),
      spellLabel: (piece: PieceKind, start: number, end: number) =>
        this.note(labelNameOf(piece, bytes.toString('utf8', start, end), this.apiLabel)),
      traitsOfLabel: (length: number) => {
        const label = bytes.toString('latin1', Area.Note, Area.Note + length);
        return traitsOfLabel(label, this.apiLabel) | (this.isDropped(label) ? LabelTrait.IsDropped : 0);
      },
    };
    const module = new WebAssembly.Module(readFileSync(require.resolve('./scan.wasm')));
    this.code = new WebAssembly.Instance(module, { env: { memory }, host }).exports;
    randomFillSync(bytes, Area.Seeds, Area.Records - Area.Seeds);
    // The seeds are multipliers, and an even one would lose bits.
    for (let at = Area.Seeds; at < Area.Records; at += 2) bytes[at] |= 1;
  }

  /** Empties the tables. Call it before the first scan. `isDropped` says which labels have no part in any series. */
  reset({ tagStyles, dialect, apiLabel }: LineOptions, isDropped: (label: string) => boolean): void {
    this.isDropped = isDropped;
    this.apiLabel = apiLabel;
    this.resets++;
    this.code.reset(
      (tagStyles.dogstatsd ? Style.DogStatsd : 0) |
        (tagStyles.influxdb ? Style.InfluxDb : 0) |
        (tagStyles.librato ? Style.Librato : 0) |
        (tagStyles.signalfx ? Style.SignalFx : 0) |
        (tagStyles.graphite ? Style.Graphite : 0) |
        (dialect === 'dogstatsd' ? Style.DatadogDialect : 0),
    );
  }

  told(word: Told): number {
    return this.words[(Area.Report >> 2) + word];
  }

  /** Reads a word, and sets it back to 0. */
  take(word: Told): number {
    const value = this.told(word);
    this.words[(Area.Report >> 2) + word] = 0;
    return value;
  }

  /** Puts a short text where the code looks for it, and returns its length in bytes. */
  note(text: string): number {
    return this.bytes.write(text, Area.Note, Area.Inbox - Area.Note);
  }
}
