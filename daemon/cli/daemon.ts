import { loadConfiguration, ruleCountsOf } from '../config/configuration.js';
import { createLogger } from '../telemetry/logger.js';
import { Daemon } from '../supervisor/daemon.js';
import { exitDaemon } from '../supervisor/exit.js';
import { reportFailure } from './failure.js';

/** `meterd [flags]`: runs the daemon until it is told to stop. */
export async function run(args: string[]): Promise<number> {
  const configuration = loadConfiguration(args);
  const { settings, warnings } = configuration;
  const log = createLogger(settings['log.level'], settings['log.format']);
  if (settings['check-config']) {
    for (const warning of warnings) log.warn(warning);
    log.info(ruleCountsOf(configuration), 'the configuration is valid');
    return 0;
  }

  const daemon = new Daemon(args, configuration, log);
  const started = daemon.start();
  // A signal during the start takes effect after it. A failed reload has been logged and counted.
  process.on('SIGHUP', () => void started.then(() => daemon.reload()).catch(() => undefined));
  process.on('SIGTERM', daemon.quit).on('SIGINT', daemon.quit);
  const stopped = started.then(() => daemon.asked).then(() => daemon.stop());
  // Node's own way to end after a bug would block on a disk that hangs.
  const crashed = new Promise<never>((_, reject) => process.on('uncaughtException', reject));
  const status = await Promise.race([stopped, daemon.failed, crashed])
    .finally(() => log.flush())
    .then(() => 0, reportFailure);
  return exitDaemon(status, daemon.libc);
}
