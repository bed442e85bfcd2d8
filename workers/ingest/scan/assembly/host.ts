// What the scanner asks of the worker. scanner.ts supplies these.

/** The value of a decimal number that is too long, or too near a tie, for `readNumber` to round. */
export declare function parseNumber(start: usize, end: usize): f64;

/**
 * Writes to `Area.Note` the name of the label that a key of a piece gives, and returns its length. It returns 0 if
 * lines with that key need the parser.
 */
export declare function spellLabel(piece: u32, start: usize, end: usize): u32;

/** The `LabelTrait`s of the name in `Area.Note`. */
export declare function traitsOfLabel(length: u32): u32;
