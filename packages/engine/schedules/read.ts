import type { Arguments, Routines } from '../../database/database.ts';
import { Timetable } from '../../definitions/cron.ts';

interface Timing {
  cron: string;
  timezone: string;
  due_from: string;
}

export async function readSchedule(database: Routines, which: Arguments): Promise<object> {
  const { timing, ...schedule } = await database.call<{ timing: Timing }>('get_schedule', which);
  return { ...schedule, next_due_at: nextDueAt(timing) };
}

/** Null for a schedule that can no longer be read. Its firings say why. */
function nextDueAt(timing: Timing): string | null {
  try {
    return new Date(new Timetable(timing).firstFrom(Date.parse(timing.due_from))).toISOString();
  } catch {
    return null;
  }
}
