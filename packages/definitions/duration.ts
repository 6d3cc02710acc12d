import { z } from 'zod';

const MILLISECONDS_IN = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/;
/** Ten years, which keeps every due time far inside the range of a timestamp. */
const LONGEST_SECONDS = 3650 * 86_400;

export const DURATION_RULE = 'must be a number of seconds, or a duration such as 500ms, 30s, 5m, 2h or 7d, up to 3650d';

/** NaN for what is not a duration. */
export function secondsOf(duration: number | string): number {
  const [, amount, unit = 's'] = DURATION.exec(String(duration)) ?? [];
  const seconds = (Number(amount) * MILLISECONDS_IN[unit as keyof typeof MILLISECONDS_IN]) / 1000;
  return seconds <= LONGEST_SECONDS ? seconds : Number.NaN;
}

export const durationSchema = z
  .union([z.number(), z.string()], DURATION_RULE)
  .refine((duration) => !Number.isNaN(secondsOf(duration)), DURATION_RULE);
