import { findSetting, type Given, namesFor } from './setting-table.js';
import { suggestion } from './suggestion.js';
import { labels } from './value-types.js';

const PREFIX = 'METERD_';
/** Kubernetes sets such variables in every pod if a Service's name starts with meterd. They deserve no warning. */
const SERVICE_LINK = /_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP)\w*)?)$/;

/** Returns the settings in the environment, and a warning for each `METERD_` variable that is no setting. */
export function readVariables(env: NodeJS.ProcessEnv): { given: Given[]; notes: string[] } {
  const names = new Map(namesFor('variable').map((name) => [name.toUpperCase().replace(/[.-]/g, '_'), name]));
  const given: Given[] = [];
  const notes: string[] = [];
  for (const [where, value] of Object.entries(env)) {
    if (!where.startsWith(PREFIX) || value === undefined) continue;
    const suffix = where.slice(PREFIX.length);
    const name = names.get(suffix);
    if (name !== undefined) {
      const texts = findSetting(name)?.type === labels ? value.split(/,\s*(?=\w+=)/).filter(Boolean) : [value];
      given.push(...texts.map((text) => ({ name, text: text.trim(), where })));
    } else if (!SERVICE_LINK.test(where)) {
      notes.push(`${where} is no setting and is ignored${suggestion(suffix, [...names.keys()], PREFIX)}`);
    }
  }
  return { given, notes };
}
