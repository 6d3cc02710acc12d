// Shapes that several routes share.
import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../values/json.ts';
import { check } from './input.ts';

/** API Gateway closes a connection that is idle for five minutes. */
export const MAX_WAIT_SECONDS = 240;

/** Passes the object on untouched, where `z.record` would copy it and drop a key named `__proto__`. */
export const AnyObject = z.custom<JsonObject>(isJsonObject, 'must be a JSON object').meta({ type: 'object' });

export const Name = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(200)
  .regex(/^\P{Cc}*$/u, 'must not hold control characters');

export const ById = z.object({ id: z.guid() });

export const Wait = z.strictObject({
  wait: z.coerce
    .number()
    .min(0)
    .max(MAX_WAIT_SECONDS)
    .default(0)
    .describe('Seconds to wait for the run to finish. The reply is the run as it then stands.'),
  steps: z.stringbool().default(true).describe('False leaves `steps` empty, for a caller who wants only the outcome.'),
});

export const StartHeaders = z.object({
  'Idempotency-Key': z
    .string()
    .min(1)
    .max(255)
    .optional()
    .describe('A repeat gets the run that the first one started.'),
});

export function idempotencyKeyOf({ headers }: Request): string | undefined {
  return check(StartHeaders, { 'Idempotency-Key': headers.get('idempotency-key') ?? undefined })['Idempotency-Key'];
}

export const Paging = z.strictObject({
  after: z.string().optional().describe('The `next` of the page before.'),
  limit: z.coerce.number().int().min(1).max(1000).default(50),
});

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), next: z.string().nullable() });
}

export const Problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  issues: z.array(z.object({ message: z.string(), field: z.string().optional(), line: z.int().optional() })),
});
