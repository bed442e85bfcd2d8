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
/** The Debian package keeps the program here. */
const PACKAGE_FOLDER = '/usr/lib/meterd';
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
  // The tarball has its Node beside the program, so one remedy serves for both.
  if (main.startsWith(`${dirname(node)}/dist/`)) {
    const found = ofNode ?? ofPackage;
    return found ? [`the service cannot run meterd: ${found}; unpack the tarball as root, in /opt`] : [];
  }
  return [
    ofNode && `the service cannot run Node: ${ofNode}; install Node for all users, and run this command with that one`,
    ofPackage &&
      `the service cannot read the package: ${ofPackage}; ` +
        'install it for all users, with umask 022 and "sudo npm install --global --install-links"',
  ].filter((text) => text !== undefined);
}

/** Returns the reason, if any, why this installation should not set up a service that the Debian package runs. */
export function packageObstacles({ main }: Installation): string[] {
  if (main.startsWith(`${PACKAGE_FOLDER}/`)) return [];
  return [
    `the service belongs to the Debian package, and would not run ${main}; ` +
      'use "/usr/bin/meterd service install", or remove that package first',
  ];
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
