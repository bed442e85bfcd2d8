const PROBLEMS = {
  bad_request: [400, 'The request is not valid'],
  bad_lines: [400, 'Some lines were refused'],
  unauthorized: [401, 'Credentials are missing or wrong'],
  forbidden_origin: [403, 'Requests from other web sites are refused'],
  untrusted_reader: [403, 'Only a reader who is on this machine or has logged in may see this'],
  disabled: [403, 'This route is turned off'],
  not_found: [404, 'There is no such route'],
  unknown_producer: [404, 'There is no such producer'],
  method_not_allowed: [405, 'The route does not take this method'],
  fenced: [409, 'The producer has joined again since'],
  sequence_gap: [409, 'A batch is missing'],
  too_large: [413, 'The request is too large'],
  unsupported_encoding: [415, 'The content encoding is not supported'],
  busy: [429, 'The daemon is busy'],
  too_many_producers: [429, 'There are too many producers'],
  internal: [500, 'The daemon has a fault'],
  reload_failed: [500, 'The reload failed'],
  journal_in_doubt: [500, 'The journal may have lost a batch'],
  journal_unavailable: [503, 'The journal cannot be written'],
  not_ready: [503, 'The daemon is not ready'],
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

/** Thrown to answer a request with an RFC 9457 problem document. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly extra: { members?: object; headers?: Record<string, string> } = {},
  ) {
    super(detail);
  }

  get status(): number {
    return PROBLEMS[this.code][0];
  }

  get document(): object {
    const { code, status, message: detail } = this;
    return {
      type: `urn:meterd:problem:${code}`,
      title: PROBLEMS[code][1],
      status,
      code,
      detail,
      ...this.extra.members,
    };
  }
}
