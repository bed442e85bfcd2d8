// The keys `trace_id` and `message` of a JSON event. They name no series, and must not get the event refused.
import { type EventDetails, READ_MESSAGE_CHARS } from '../model/evidence.js';

const DETAIL_KEY = /^\s*"(?:trace_id|message)"\s*:\s*/i;
const START_OF_TEXT = new RegExp(String.raw`^"(?:[^"\\]|\\u[\da-fA-F]{4}|\\[^u]){0,${READ_MESSAGE_CHARS}}`);

/** `line` is one that was counted. A StatsD line has no details. */
export function detailsOfLine(line: string): EventDetails {
  if (line[0] !== '{') return {};
  const details: { traceId?: unknown; message?: unknown } = {};
  try {
    for (const [key, value] of Object.entries(JSON.parse(line) as object)) {
      if (key.toLowerCase() === 'trace_id') details.traceId = value;
      else if (key.toLowerCase() === 'message') details.message = value;
    }
  } catch {
    // The event counted after `withSmallDetails` had left out a value that is not JSON.
  }
  return details;
}

/** Rewrites an event that is too long or too deep, so that its details are neither: texts are cut, and the rest is null. */
export function withSmallDetails(json: string): string {
  let result = '';
  let [depth, memberStart, isInText] = [0, 0, false];
  for (let i = 0; i < json.length; i++) {
    const char = json[i];
    if (isInText) {
      if (char === '\\') i++;
      else if (char === '"') isInText = false;
      continue;
    }
    if (char === '"') isInText = true;
    const [opens, closes] = [char === '{' || char === '[', char === '}' || char === ']'];
    if (opens) depth++;
    if (depth === 1 && (opens || closes || char === ',')) {
      result += smallMember(json.slice(memberStart, i)) + char;
      memberStart = i + 1;
    }
    if (closes) depth--;
  }
  return result + json.slice(memberStart);
}

function smallMember(member: string): string {
  const key = DETAIL_KEY.exec(member)?.[0];
  if (key === undefined) return member;
  const text = START_OF_TEXT.exec(member.slice(key.length))?.[0];
  return key + (text === undefined ? 'null' : `${text.toWellFormed()}"`);
}
