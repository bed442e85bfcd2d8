// The texts that describe the Debian package.

const MAINTAINER = 'The meterd project <packages@meterd.invalid>';

/** A tilde sorts a version such as 1.0.0-rc.1 before its release. */
export function debianVersion({ version }) {
  return version.replaceAll('-', '~');
}

export function debianArchitecture({ arch }) {
  return { x64: 'amd64', arm64: 'arm64' }[arch];
}

export function control(release, sizeKiB, libraries) {
  return `Package: meterd
Version: ${debianVersion(release)}
Architecture: ${debianArchitecture(release)}
Maintainer: ${MAINTAINER}
Installed-Size: ${sizeKiB}
Depends: ${libraries}
Suggests: prometheus
Section: net
Priority: optional
Description: counter of API errors and StatsD metrics for Prometheus
 meterd takes events, StatsD lines, access logs and OpenTelemetry over UDP, TCP
 and HTTP. It keeps their totals through restarts and crashes, and serves them
 to Prometheus. It takes the flags and mapping files of statsd_exporter.
 .
 The package holds its own copy of Node.js ${release.node.version}.
`;
}

export function changelog(release) {
  return `meterd (${debianVersion(release)}) stable; urgency=medium

  * Release ${release.version}. NEWS.gz in this folder lists the changes.

 -- ${MAINTAINER}  ${new Date(release.epochSeconds * 1000).toUTCString().replace('GMT', '+0000')}
`;
}

export function copyright(thirdPartyLicenses) {
  return `meterd

Copyright (C) the meterd contributors

Licensed under the Apache License, Version 2.0, whose text is in
/usr/share/common-licenses/Apache-2.0.

The package also holds the following works, under their own licences.

${thirdPartyLicenses}`;
}
