import { Help } from 'commander';
import { HELP_WIDTH } from './command-line.js';
import { describeSetting, SETTING_NAMES, SETTINGS } from './setting-table.js';

/** Returns a config file in which every setting is described and commented out. */
export function settingsTemplate(): string {
  const entries = SETTING_NAMES.filter((name) => !SETTINGS[name].only).map((name) => {
    const { default: text, computed } = SETTINGS[name];
    const comment = new Help().boxWrap(describeSetting(SETTINGS[name], computed !== undefined), HELP_WIDTH - 2);
    return `\n${comment.replace(/^/gm, '# ')}\n#${name}: ${/^[\w/{]/.test(text) ? text : `"${text}"`}\n`;
  });
  return `# Settings for meterd. To change one, remove the # before its name. Flags and METERD_* variables win
# over this file. A relative path starts at this file's folder.
# Check it with: meterd --check-config --config.file=THIS_FILE
${entries.join('')}`;
}
