/** The two ways in which the daemon reads its sockets, with the flags that choose each. */
export const PATHS = [...(process.platform === 'linux' ? [['tuned', []]] : []), ['plain', ['--no-native']]];
