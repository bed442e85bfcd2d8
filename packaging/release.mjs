import { checkPortable, readNodeLicense } from './node.mjs';
import { PackagingError, PROJECT, readJson, run } from './tools.mjs';

/** Returns what all packages of this build have in common. It throws if this machine or its Node cannot make them. */
export async function describeRelease(nodeLicenseFile) {
  const { platform, arch, execPath } = process;
  if (platform !== 'linux' || !['x64', 'arm64'].includes(arch)) {
    throw new PackagingError(`they need Linux on x64 or arm64, and this is ${platform} on ${arch}`);
  }
  await checkPortable(execPath);
  const { version, description } = readJson(PROJECT, 'package.json');
  const node = { path: execPath, version: process.versions.node, license: readNodeLicense(execPath, nodeLicenseFile) };
  return { version, description, arch, node, epochSeconds: await sourceTime() };
}

/** Every file gets the time of the last commit, so that two builds of it are equal. Outside git it gets the present. */
async function sourceTime() {
  const text =
    process.env.SOURCE_DATE_EPOCH ||
    (await run('git', ['log', '-1', '--format=%ct'], { cwd: PROJECT }).catch(() => '')).trim() ||
    String(Math.floor(Date.now() / 1000));
  if (!/^\d{1,11}$/.test(text)) throw new PackagingError(`SOURCE_DATE_EPOCH must be seconds since 1970, not ${text}`);
  return Number(text);
}
