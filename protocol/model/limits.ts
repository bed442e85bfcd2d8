export const MAX_LINE_BYTES = 64 * 1024;
export const MAX_LABELS = 64;
/** The limit for a metric's name together with the names and values of its labels. */
export const MAX_KEY_BYTES = 4096;
export const MAX_JSON_DEPTH = 32;
/** Larger steps would soon bring a total to where adding 1 changes nothing. */
export const MAX_COUNTER_STEP = 2 ** 48;
export const MIN_RATE = 0.000001;
