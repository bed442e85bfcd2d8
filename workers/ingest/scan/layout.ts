/*
 * The scanner's memory, which both its WebAssembly code and the worker read. Both compilers take this file, so it holds
 * only `const enum`s. The memory has a fixed size; pages that nobody touched cost nothing.
 *
 *   inbox                       records                     tables
 *   ┌────────────────────┐      ┌─────────────────────┐     ┌──────────────────────────────┐
 *   │ hits:1|c|#a:x,b:y  ├─────▶│ Known: slot, recipe │◀────┤ hits=1  a:x=2  b:y=3         │
 *   │ hits:2|c|#b:z,a:x  ├─────▶│ Keyed: a="x",b="z"  │     │ {1, 2, 3} ─▶ slot, recipe    │
 *   │ new:1|c            ├─────▶│ Unknown             │     │ hits ─▶ metric, recipe       │
 *   └────────────────────┘      └─────────────────────┘     └──────────────────────────────┘
 */

export const enum ScanLimit {
  /** For one call of `scan`. */
  Records = 64,
  Values = 1024,
  /** A line that packs more values, or has more tags, is left to the parser. */
  LineValues = 512,
  Pieces = 128,
  /** A longer name or tag is not interned. */
  StringBytes = 1024,
  /** A series whose name and labels take more is left to the parser, which knows the exact limit. */
  KeyBytes = 4096,
  /** A longer line is never learned from. */
  LearnedLineBytes = 8192,
  Recipes = 4096,
  /** An index reaches 32 MiB, of which the last is for what one more line may add. */
  TableBytes = 31 << 20,
}

/** Where the areas start, in bytes. The compiler's own data lies below them. */
export const enum Area {
  Report = 65_536,
  Spans = Report + 256,
  /** Random bytes, which the hashes depend on. */
  Seeds = Spans + 1024,
  Records = Seeds + 2048,
  Values = Records + 10_240,
  /** The label texts of `Keyed` records. */
  Keys = Values + 8 * ScanLimit.Values,
  /** A copy of the shared memory's `keySeeds`. */
  KeySeeds = Keys + 65_536,
  /** Text that the worker hands to the scanner. */
  Note = KeySeeds + 16_384,
  Inbox = 262_144,
  /** See logs/layout.ts. */
  LogPlan = 4400 << 10,
  LogPatterns = LogPlan + 32_768,
  /** A log line that came in a JSON string, without its escapes. */
  LogText = LogPatterns + (260 << 10),
  /** Hashes of lines that were seen lately. */
  Seen = 5 << 20,
  /** For each string that has a number. */
  Marks = 6 << 20,
  Numbered = 9 << 20,
  StringIndex = 15 << 20,
  SeriesIndex = 24 << 20,
  ShortcutIndex = 33 << 20,
  Arena = 42 << 20,
  End = 75 << 20,
}

/** The words of a span: whole lines in the inbox, such as a datagram. A newline stands at its end. */
export const enum SpanWord {
  /** The scanner moves it on. */
  Start,
  End,
  /** How many of the lines that were counted so far were not blank. */
  Lines,
  Words,
}

/** The words in which the scanner tells of its last `scan`. */
export const enum Told {
  /** With which span the next call must go on. */
  NextSpan,
  /** Blank ones too. */
  Lines,
  RefusedLines,
  /** The first of a count for each `Verdict`. The worker sets them back to 0. */
  Refusals,
}

/** What cutting a line shows. Those after `Odd` are the reasons for refusal that the scanner can tell by itself. */
export const enum Verdict {
  Cut,
  /** The line has a rare form, which is left to the parser. */
  Odd,
  Malformed,
  BadValue,
  BadRate,
  BadEncoding,
  MissingField,
  UnsupportedType,
}

/** The words of a record. Each line gets one, unless it is blank or only counted as refused. */
export const enum Found {
  /** A `Finding`. */
  Flags,
  /** Of the series for a `Known` line, and of the metric for a `Keyed` one. It is 0 if a rule drops the line. */
  Slot,
  Generation,
  Recipe,
  /** The line's values, already divided by a counter's rate or from milliseconds, as doubles. */
  ValuesAt,
  ValueCount,
  /** A double, in two words. */
  Weight,
  /** The first value once more, in two words. */
  Value = Weight + 2,
  /** Where the line and its newline are. */
  Start = Value + 2,
  End,
  /** How many lines of this call came before it. */
  LinesBefore,
  /** For a `Keyed` line. */
  KeyAt,
  KeyLength,
  /** As workers/store/key.ts defines it. */
  KeySum,
  /** The key that a meter has in the reserve. Its length is 0 for any other line. */
  IdentityAt,
  IdentityLength,
  IdentitySum,
  /** A list of `SpelledLabel`s, and its end. */
  LabelsAt,
  LabelsEnd,
  IgnoredTags,
  /** The scanner keeps some more for itself. */
  Words = IgnoredTags + 17,
}

/** The words for each label of a `Keyed` line. */
export const enum SpelledLabel {
  /** The name stays in this place until the tables are emptied. */
  NameAt,
  NameLength,
  /** As `KeySum`, of the value as it stands in the key. */
  ValueSum,
  Words,
}

export const enum Finding {
  /** The tables lead to the line's series. */
  Known = 1,
  /** They lead to its metric, and the scanner has spelled its labels. A line that is neither needs the parser. */
  Keyed = 2,
  /** Its value has a sign, which moves a gauge. */
  Relative = 4,
  /** It has the label `error="NONE"`. */
  Success = 8,
  /** It is likely to come again, so `learnSeries` is worth its memory. */
  WantsSeries = 16,
  /** Its name has come before, and `learnRoute` would let the scanner spell its labels. */
  WantsRoute = 32,
  /** It is an event with an ignored key that `study` has not met in this batch. */
  WantsKeys = 64,
  /** It was not cut. If the scanner can tell why it is refused, its recipe is that `Verdict`. */
  Uncut = 128,
  /** The tables led it to a slot that has been removed. Only the worker sets this. */
  Stale = 256,
  /** It is `Known`, and all that it does is to add its `Value` to a counter. Recipe, values and weight may be missing. */
  Step = 512,
  /** It has the form for the scanner's shortcut. The worker never sees this. */
  Usual = 1024,
}

/** The ways of writing tags that are turned on, and the dialect. */
export const enum Style {
  DogStatsd = 1,
  InfluxDb = 2,
  Librato = 4,
  SignalFx = 8,
  Graphite = 16,
  DatadogDialect = 32,
}

/** The parts of a line that give labels. Equal bytes mean the same only in pieces of one kind. */
export const enum PieceKind {
  /** `zone:a`, after `|#`. */
  Tag,
  /** `zone=a`, in the name. */
  NameTag,
  /** What follows `|c:`. */
  Container,
  /** The JSON values of an event's `api` and `error`. */
  Api,
  Error,
  /** `"zone":"a"`, in an event's `labels`. */
  Member,
  /** A `|#` that gives no tags. It is still a reason to refuse a line with tags in its name. */
  NoTags,
  End,
}

/** What the worker says of a label's name. */
export const enum LabelTrait {
  /** A bit for each kind of metric that may not have the label. */
  ReservedFor = 127,
  /** The label rules drop it from every series, and none reads it. */
  IsDropped = 128,
  IsError = 256,
  /** A meter keeps it in the reserve. */
  IsIdentity = 512,
  /** It sorts after `meterd_overflow`. */
  FollowsOverflow = 1024,
  /** No label has this. A route has it beside its kind's bit, if it leads to the meters. */
  OfMeters = 2048,
}
