export const NEWLINE = 10;
export const NO_BYTES: Buffer = Buffer.alloc(0);
