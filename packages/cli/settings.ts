import { z } from 'zod';
import { check } from '../api/input.ts';

export type Environment = Record<string, string | undefined>;

const Seconds = z.coerce.number('must be a number of seconds').positive('must be more than 0').optional();

const Settings = z.object({
  P8_ALLOWED_HOSTS: z
    .string()
    .default('')
    .transform((list) => list.split(/[\s,]+/).filter(Boolean)),
  P8_STATEMENT_TIMEOUT: Seconds,
  P8_LEASE_SECONDS: Seconds,
  P8_RETENTION_DAYS: z.coerce
    .number('must be a number of days')
    .positive('must be more than 0')
    .max(36_500, 'must be at most 36500')
    .optional(),
  P8_QUEUE_URL: z.url().optional(),
});

/** The local server's settings. An empty variable counts as unset. */
export function readSettings(env: Environment): z.infer<typeof Settings> {
  return check(Settings, Object.fromEntries(Object.entries(env).filter(([, value]) => value)));
}
