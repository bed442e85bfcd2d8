import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { filesIn, PackagingError, PROJECT, readJson } from './tools.mjs';

export function isLicenseFile(path) {
  return /^(licen[cs]e|copying|notice)(-\w+)?(\.(md|txt))?$/i.test(basename(path));
}

/** Returns one text with the licences of Node and of every other work in the packages. It throws if one has none. */
export function thirdPartyLicenses(node, dependencies) {
  // Parts of AssemblyScript's standard library are compiled into the scanner.
  const folder = join(PROJECT, 'node_modules/assemblyscript');
  const works = [...dependencies, { folder, manifest: readJson(folder, 'package.json') }];
  const sections = works.map((work) => {
    const { name, version, license } = work.manifest;
    // A package that holds only one platform's addon comes under the licence of the package that loads it.
    const loader = works.find(({ manifest }) => manifest.optionalDependencies?.[name] === version);
    const text = licenseTextIn(work.folder) || (loader?.manifest.license === license && licenseTextIn(loader.folder));
    if (!text) throw new PackagingError(`${name} ${version} comes with no licence file`);
    return section(`${name} ${version} (${license})`, text);
  });
  return [section(`Node.js ${node.version}`, node.license), ...new Set(sections)].join('\n');
}

function licenseTextIn(folder) {
  return filesIn(folder)
    .filter((path) => isLicenseFile(path) && !path.startsWith('node_modules/'))
    .map((path) => `[${path}]\n\n${readFileSync(join(folder, path), 'utf8').trim()}\n`)
    .join('\n');
}

function section(title, text) {
  const rule = '='.repeat(79);
  return `${rule}\n${title}\n${rule}\n\n${text.replaceAll('\r\n', '\n').trim()}\n`;
}
