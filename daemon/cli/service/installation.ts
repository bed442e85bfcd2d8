import { realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** These are real paths, with every symbolic link resolved. */
export interface Installation {
  node: string;
  main: string;
  /** This is a file of one dependency, because dependencies may be installed outside the package's own folder. */
  dependency: string;
}

/** The service cannot see these folders. Each is given with the systemd setting that hides it. */
const HIDDEN = {
  '/home': 'ProtectHome=',
  '/root': 'ProtectHome=',
  '/run/user': 'ProtectHome=',
  '/tmp': 'PrivateTmp=',
  '/var/tmp': 'PrivateTmp=',
};
const [OTHERS_READ, OTHERS_EXECUTE] = [0o004, 0o001];

export function thisInstallation(): Installation {
  return {
    node: realpathSync(process.execPath),
    main: realpathSync(join(__dirname, '../main.js')),
    dependency: realpathSync(require.resolve('piscina')),
  };
}

/** Returns the reasons, with remedies, why the service could not start this installation as its own user. */
export function obstacles({ node, main, dependency }: Installation): string[] {
  const ofNode = obstacle(node, OTHERS_EXECUTE);
  const ofPackage = obstacle(main, OTHERS_READ) ?? obstacle(dependency, OTHERS_READ);
  return [
    ofNode && `the service cannot run Node: ${ofNode}; install Node for all users, and run this command with that one`,
    ofPackage &&
      `the service cannot read the package: ${ofPackage}; ` +
        'install it for all users, with umask 022 and "sudo npm install --global --install-links"',
  ].filter((text) => text !== undefined);
}

function obstacle(path: string, neededBit: number): string | undefined {
  const [folder, setting] = Object.entries(HIDDEN).find(([folder]) => path.startsWith(`${folder}/`)) ?? [];
  if (folder) return `${path} lies in ${folder}, which ${setting} hides`;
  for (let part = path; part !== dirname(part); part = dirname(part)) {
    if (!(statSync(part).mode & (part === path ? neededBit : OTHERS_EXECUTE))) {
      return `${part} is closed to other users`;
    }
  }
  return undefined;
}
