// The header that syslog puts before a line: RFC 5424, or RFC 3164 in the forms that programs really send.

export interface SyslogMessage {
  /** Empty if the header has none. */
  readonly tag: string;
  readonly text: string;
  /** A header without one, as in a file that a syslog daemon wrote, may also be the start of a bare line. */
  readonly hasPriority: boolean;
}

const PRIORITY = /^<\d{1,3}>/;
const ISO_TIME = String.raw`\d{4}-\d\d-\d\dT\S+`;
const BSD_TIME = String.raw`[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?`;
const HOST = String.raw`[\w.:%-]*[\w.-]`;
const TAG = String.raw`([^\s:="{[\]]{1,128})(?:\[[^\s\]]*\])?:(?: |$|(?=\{))`;
const STRUCTURED_DATA = String.raw`(?:-|(?:\[(?:[^"\]]|"(?:[^"\\]|\\.)*")*\])+)`;

const RFC_5424 = new RegExp(String.raw`^1 (?:-|${ISO_TIME}) \S+ (\S+) \S+ \S+ ${STRUCTURED_DATA}(?: |$)`);
/** Only the priority is certain. A host without a tag is told from the message only before JSON. */
const AFTER_PRIORITY = new RegExp(
  String.raw`^ ?(?:(?:${BSD_TIME}|${ISO_TIME}) )?(?:(?:${HOST} )?${TAG}|${HOST} (?=\{))?`,
);
const WITHOUT_PRIORITY = new RegExp(`^(?:${BSD_TIME} (?:${HOST} )?|${ISO_TIME} ${HOST} )${TAG}`);

/** Returns undefined for a bare line. */
export function parseSyslog(line: string): SyslogMessage | undefined {
  const priority = PRIORITY.exec(line)?.[0];
  const rest = priority ? line.slice(priority.length) : line;
  const header = RFC_5424.exec(rest) ?? (priority ? AFTER_PRIORITY : WITHOUT_PRIORITY).exec(rest);
  if (!header) return undefined;
  const [{ length }, tag = '-'] = header;
  // Trimming also takes off the byte-order mark of RFC 5424.
  return { tag: tag === '-' ? '' : tag, text: rest.slice(length).trimStart(), hasPriority: priority !== undefined };
}
