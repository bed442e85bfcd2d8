/** The HTTP headers with which a producer gets each batch counted exactly once. Node reports them in lower case. */
export const PRODUCER_HEADERS = {
  /** The id of the producer that sends a batch. */
  producer: 'Meterd-Producer',
  /** The number that the daemon gave at the producer's latest join. A request with any other is refused. */
  generation: 'Meterd-Generation',
  /** The number of a batch within its generation, counted from 1. The daemon knows a repeated batch by it. */
  sequence: 'Meterd-Sequence',
  /** A random text by which the daemon knows a repeated join, and answers it with the same generation. */
  joinToken: 'Meterd-Join-Token',
} as const;
