import { z } from 'zod';
import { messageOf } from '../../values/errors.ts';
import { isJsonObject, type JsonObject, writeJson } from '../../values/json.ts';
import { didYouMean } from '../../values/nearest.ts';
import { Timetable } from '../cron.ts';
import { fields, type Kind } from './kind.ts';

/** The input is copied into every run, and a tick reads it for every schedule that is due. */
const INPUT_KB = 256;
const CRON_FORM = 'write minute, hour, day, month and weekday, as in "0 2 * * *"';

function cronFault(cron: string): string | undefined {
  // Croner would take a text with a colon as a date, to run once.
  if (!/^\s*(@\w+|[^\s:]+(\s+[^\s:]+){4,5})\s*$/.test(cron)) return CRON_FORM;
  try {
    new Timetable({ cron, timezone: 'UTC' }).firstFrom(Date.now());
  } catch (error) {
    return messageOf(error).replace(/^CronPattern: /, '');
  }
}

function timezoneFault(timeZone: string): string | undefined {
  try {
    // Newer runtimes also take offsets, and all take abbreviations such as EST, which do not follow the seasons.
    if (/^(UTC|GMT|[a-z]+\/.+)$/i.test(timeZone) && Intl.DateTimeFormat('en', { timeZone })) return undefined;
  } catch {
    // An unknown name gets the same message.
  }
  return `must be UTC or an IANA time zone, such as Europe/Dublin${didYouMean(timeZone, Intl.supportedValuesOf('timeZone'))}`;
}

function checkedText(faultOf: (text: string) => string | undefined): z.ZodString {
  return z.string().superRefine((text, context) => {
    const fault = text.length > 500 ? 'must have at most 500 characters' : faultOf(text);
    if (fault) context.addIssue(fault);
  });
}

const schema = z.strictObject({
  kind: z.literal('schedule'),
  name: fields.name,
  description: fields.description,
  workflow: fields.text,
  cron: checkedText(cronFault),
  timezone: checkedText(timezoneFault).default('UTC'),
  input: z
    .custom<JsonObject>(isJsonObject, 'must be a map')
    .refine((input) => Buffer.byteLength(writeJson(input)) <= INPUT_KB * 1024, `is over the limit of ${INPUT_KB} KB`)
    .default({}),
  overlap: z.enum(['skip', 'allow']).default('skip'),
  catch_up: z.enum(['latest', 'all', 'none']).default('latest'),
  tenants: z.literal('all').optional(),
});

export type ScheduleDocument = z.infer<typeof schema>;

export const schedule: Kind<ScheduleDocument> = {
  schema,
  compile({ workflow, cron, timezone, input, overlap, catch_up, tenants }, links) {
    links.use({ kind: 'workflow', name: workflow }, ['workflow']);
    return { compiled: { workflow, cron, timezone, input, overlap, catch_up, all_tenants: tenants === 'all' } };
  },
};
