import { rejectedStat, Stat, type Stats } from '../../../workers/store/stats.js';
import { counted, type Health, type HealthCheck } from '../../telemetry/health.js';

/** Reports lines that met a limit on series or memory. It clears at once when someone has made room. */
export function overflowCheck(health: Health, stats: Stats, hasAmpleRoom: () => boolean): HealthCheck {
  const overflowed = health.follow(() => stats.total(Stat.Overflowed));
  const refused = health.follow(() => stats.total(rejectedStat('series_limit')));
  return () => {
    const [withoutLabels, lost] = [overflowed.inLast(1), refused.inLast(1)];
    if (withoutLabels + lost === 0 || hasAmpleRoom()) return [];
    const fates = [
      ...(withoutLabels > 0 ? [`${counted(withoutLabels, 'line')} went to overflow series, and lost labels`] : []),
      ...(lost > 0 ? [`the daemon refused ${counted(lost, 'line')}`] : []),
    ];
    const message =
      `New series find no room: in the last minute ${fates.join('; ')}. ` +
      'Find the label to drop with meterd cardinality, or raise the limit that is reached.';
    return [{ code: 'series_overflowing', message }];
  };
}
