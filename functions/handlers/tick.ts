import { tick } from '../../packages/engine/tick.ts';
import { isMeasuring, measure } from '../../packages/telemetry/metrics.ts';
import { logError } from '../../packages/values/log.ts';
import type { Backend } from '../resources/backend.ts';
import { optionalSetting } from '../resources/settings.ts';
import { type Handler, wrap } from './wrap.ts';

/** Firing and pruning both fit in the function's minute. */
const PACE = { seconds: 20, lingerSeconds: 5 };

export function tickHandler({ database, queue }: Backend): Handler<unknown, void> {
  const days = optionalSetting('P8_RETENTION_DAYS');
  const retentionDays = days ? Number(days) : undefined;
  return wrap(async () => {
    if (isMeasuring()) {
      await database.call<number>('oldest_ready_seconds').then(
        (seconds) => measure('OldestReadyStepAge', seconds),
        (error) => logError('backlog not measured', error),
      );
    }
    await tick(database, queue, { ...PACE, retentionDays });
    measure('Ticks');
  });
}
