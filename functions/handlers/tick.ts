import { tick } from '../../packages/engine/tick.ts';
import type { Backend } from '../resources/backend.ts';
import { optionalSetting } from '../resources/settings.ts';
import { type Handler, wrap } from './wrap.ts';

/** Firing and pruning both fit in the function's minute. */
const PACE = { seconds: 20, lingerSeconds: 5 };

export function tickHandler({ database, queue }: Backend): Handler<unknown, void> {
  const days = optionalSetting('P8_RETENTION_DAYS');
  const retentionDays = days ? Number(days) : undefined;
  return wrap(async () => {
    await tick(database, queue, { ...PACE, retentionDays });
  });
}
