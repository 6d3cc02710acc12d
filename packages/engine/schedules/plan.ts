import { Timetable } from '../../definitions/cron.ts';
import type { ScheduleDocument } from '../../definitions/kinds/schedule.ts';
import { describeIssue, messageOf } from '../../values/errors.ts';
import type { JsonObject } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';

/** How many of the latest due times `catch_up: all` makes up for. */
const CATCH_UP_LIMIT = 100;
const BROKEN_PAUSE_MS = 3_600_000;

interface Cursor {
  run_tenant_id: string;
  due_from: string;
}

/** What `p8_core.due_schedules` gives. */
export interface DueSchedule extends Pick<ScheduleDocument, 'cron' | 'timezone' | 'catch_up' | 'input'> {
  id: string;
  version: number;
  workflow_version_id: number;
  input_schema: JsonObject | null;
  now: string;
  late_before: string;
  cursors: Cursor[];
}

/** One advance of a cursor, which starts one run at most. */
interface Plan {
  /** The first of the due times that are passed over. */
  missed_at?: string;
  run_at?: string;
  next_at: string;
  /** Why the run cannot start. */
  fault?: string;
  /** The next due time has come already. */
  behind?: boolean;
}

export type Move = Plan & Cursor & Pick<DueSchedule, 'version' | 'workflow_version_id'> & { schedule_id: string };

export async function movesOf(schedule: DueSchedule): Promise<Move[]> {
  const { id, version, workflow_version_id, cursors } = schedule;
  // Most tenants stand at the same place.
  const plans = new Map<string, Plan>();
  const moves: Move[] = [];
  for (const cursor of cursors) {
    const plan = plans.get(cursor.due_from) ?? (await planOrPause(schedule, cursor.due_from));
    plans.set(cursor.due_from, plan);
    moves.push({ schedule_id: id, version, workflow_version_id, ...cursor, ...plan });
  }
  return moves;
}

/** What was sound when it was applied can break later, as when a runtime does not know its time zone. */
async function planOrPause(schedule: DueSchedule, dueFrom: string): Promise<Plan> {
  try {
    const plan = planFrom(schedule, Date.parse(dueFrom));
    return plan.run_at ? { ...plan, fault: await inputFault(schedule) } : plan;
  } catch (error) {
    return { run_at: dueFrom, fault: messageOf(error), next_at: iso(Date.parse(schedule.now) + BROKEN_PAUSE_MS) };
  }
}

function planFrom(schedule: DueSchedule, dueFrom: number): Plan {
  const timetable = new Timetable(schedule);
  const now = Date.parse(schedule.now);
  const first = timetable.firstFrom(dueFrom);
  if (first > now) return { next_at: iso(first) };

  // Counting back from now costs the same however long the gap was.
  const kept = schedule.catch_up === 'all' ? CATCH_UP_LIMIT : 1;
  const due =
    timetable.firstFrom(first + 1) > now ? first : Math.max(first, Math.min(...timetable.latestUntil(now, kept)));
  const next = timetable.firstFrom(due + 1);
  if (schedule.catch_up === 'none' && due < Date.parse(schedule.late_before)) {
    return { missed_at: iso(first), next_at: iso(next) };
  }
  return { missed_at: due > first ? iso(first) : undefined, run_at: iso(due), next_at: iso(next), behind: next <= now };
}

/** The workflow may have changed since the schedule was applied. */
async function inputFault({ input, input_schema }: DueSchedule): Promise<string | undefined> {
  const issues = input_schema ? (await validatorFor(input_schema))(input) : [];
  return issues.length > 0
    ? `the input no longer fits the workflow: ${issues.map(describeIssue).join('; ')}`
    : undefined;
}

function iso(moment: number): string {
  return new Date(moment).toISOString();
}
