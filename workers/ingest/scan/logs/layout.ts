/*
 * What the scanner and the worker tell each other about log lines. Like ../layout.ts, it holds only `const enum`s.
 *
 * The scanner does not name a request. It copies all that decides the name into a *key*, and leaves out what varies
 * without meaning: times, addresses, queries, ids. The plain reader takes the first lines of a key, and the tables then
 * lead from the key to the series that it chose.
 *
 *   <190>Jan  2 10:00:00 web shop: 10.0.0.1 - - [...] "GET /orders/17?x=1 HTTP/1.1" 503 12 "-" "curl/8.5"
 *
 *   ┌─────── context ───────────────┬─ route ─────┐
 *   │ source │ shop │ 503 │ GET     │ /orders/:id │   The source is the format with the sender's labels.
 *   └───────────────────────────────┴─────────────┘
 *
 * A context alone leads to the series of the API `(other)`, for the routes that may not make an API of their own.
 */

export const enum LogLimit {
  /** A format that needs more is left to the plain reader. */
  Nodes = 64,
  Edges = 256,
  EdgeTextBytes = 48,
  /** If the route patterns take more, all formats are. */
  PatternBytes = 256 << 10,
}

/**
 * The plan of the format that is being read, in bytes from `Area.LogPlan`. The names of its JSON fields form a tree with a
 * *node* for each dotted prefix. An *edge* is a key of an object, which may span several dots. Node 0 is the line.
 */
export const enum PlanAt {
  /** A double. */
  UnitsPerSecond = 0,
  /** `Reads`. */
  Reads = 8,
  Nodes = 16,
  Edges = Nodes + 16 * LogLimit.Nodes,
  End = Edges + 64 * LogLimit.Edges,
}

export const enum NodeAt {
  /** `FieldUse`s. */
  Uses = 0,
  /** A bit for each of its edges: the sum of the text's length and first byte, modulo 32. */
  Filter = 4,
  /** In bytes from `Area.LogPlan`. */
  FirstEdge = 8,
  EdgesEnd = 12,
  Bytes = 16,
}

export const enum EdgeAt {
  Length = 0,
  Node = 4,
  Text = 16,
  Bytes = 64,
}

export const enum Reads {
  Combined = 1,
  Json = 2,
  /** Traefik's text ends with its duration. */
  LastMilliseconds = 4,
}

/** What a node's value is for. Of several paths or durations, the one with the lowest node comes first. */
export const enum FieldUse {
  /** It goes into the key. */
  Value = 1,
  /** All that matters is whether it is the text of one of the node's edges. */
  Phrase = 2,
  Path = 4,
  Duration = 8,
  /** It holds an API, a route or a path. A line with no such field is no request. */
  Naming = 16,
  /** It may hold the line that a log shipper has read. */
  Envelope = 32,
  /** Longer names go through it. */
  Parent = 64,
  /** All that matters is whether the line has it. */
  Mark = 128,
}

/** The route patterns stand one after another as text, with these bytes, which UTF-8 never has. */
export const enum PatternMark {
  Parameter = 0xf8,
  /** One of these three ends each pattern. */
  EndsHere,
  EndsWithSegments,
  EndsWithAnything,
}

export const enum LogFate {
  /** The line needs the plain reader, and nothing can be learned from it. */
  Odd,
  /** Its key is not known. */
  New,
  Skipped,
  Counted,
  /** Only its context is known. It counts in the record's series unless its API is admitted. */
  Guarded,
}

/** The words of a log line's record. */
export const enum LogFound {
  Fate,
  /** Where the line and its newline are. */
  Start,
  End,
  /** How many lines of this call came before it. */
  LinesBefore,
  /** A slot is 0 if a rule drops the series, or if the line has no duration. */
  Slot,
  Generation,
  DurationSlot,
  DurationGeneration,
  /** A double, in two words. */
  Seconds,
  /** For a `Guarded` line: its route, and the text that was learned with its context. */
  RouteAt = Seconds + 2,
  KeyEnd,
  NoteAt,
  NoteEnd,
  /** The scanner keeps some more for itself. */
  Words = 20,
}
