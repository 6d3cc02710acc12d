import { z } from 'zod';
import type { Json } from '../../values/json.ts';
import { LIMITS } from '../../values/limits.ts';
import { durationSchema } from '../duration.ts';

/** In any case, spelt out, since a JSON Schema pattern has no flags. */
const METHOD = new RegExp(
  '^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$'.replace(/[A-Z]/g, (letter) => `[${letter.toLowerCase()}${letter}]`),
);

const MOST_ATTEMPTS = 1000;
const MOST_REPEATS = 100_000;

// Documents come from a JSON or YAML parser, so whatever is there is JSON.
const json = z.unknown() as z.ZodType<Json>;
const jsonObject = z.record(z.string(), json);
const text = z.string().min(1, 'must not be empty');
const name = z
  .string()
  .regex(/^[A-Za-z_][\w-]{0,62}$/, 'must start with a letter, and hold at most 63 letters, digits, _ and -');
const roles = z.array(text).min(1, 'must name a role; leave it out for no restriction');
const condition = z.union([text, z.boolean()], 'must be a SQL condition, in quotes if it starts with {{');
const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not the name of an HTTP header');
const origins = z.array(text).min(1, 'must name an origin, such as https://api.example.com');

/** The message does not repeat the text, in case that is the secret itself. */
export const credentialRefSchema = z
  .string()
  .regex(
    /^(tenant:)?[A-Za-z_]\w{0,63}$/,
    'must be the name of a secret, as NAME or tenant:NAME (letters, digits and _), never its value',
  );

const restSchema = z.strictObject({
  url: text,
  method: z.string().regex(METHOD, 'must be GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS').optional(),
  headers: z.record(headerName, json).optional(),
  query: jsonObject.optional(),
  body: json.optional(),
  credential_ref: credentialRefSchema.optional(),
  credential_header: headerName.optional(),
  origins: origins.optional(),
});

// Flat, so that an unknown key has one list of valid neighbours. The compiler checks which keys go together.
const taskSchema = z
  .strictObject({
    sql: z.union(
      [text, z.strictObject({ statement: text, write: z.boolean().optional() })],
      'must be a statement, or {statement, write}',
    ),
    p8ql: text,
    save: z.strictObject({ entity: text, records: z.union([text, z.array(json), jsonObject]) }),
    fail: text,
    rest: z.union([text, restSchema], 'must be a URL, or {url, method, headers, query, body, credential_ref}'),
    embed: text,
    agent: text,
    tool: text,
    work: z.literal(true),
    matrix: z.never('a matrix cannot hold another; make its template a child workflow that has the inner matrix'),
    timer: z.union([z.number(), text]),
    signal: z.literal(true),
    workflow: text,

    input: json,
    origins,
    model: text,
    session_group: text,
    queue: name,
    approvers: roles,
    repeat: z.strictObject({ while: condition, max: z.int().min(1).max(MOST_REPEATS).optional() }),

    when: condition,
    retry: z
      .strictObject({
        attempts: z.int().min(1).max(MOST_ATTEMPTS),
        backoff: durationSchema,
        max_backoff: durationSchema,
      })
      .partial(),
    timeout: durationSchema,
    rate_key: text,
    output_schema: jsonObject,
  })
  .partial();

const childCount = z.int().min(1).max(LIMITS.matrixChildren);

const stepSchema = taskSchema.extend({
  id: name,
  description: z.string().optional(),
  needs: z.array(text).optional(),
  compensate_with: text.optional(),
  continue_on: z.literal('failed').optional(),
  matrix: z
    .strictObject({
      rows: z.union([text, z.array(json)], 'must be a SQL query, a reference to an array, or an array'),
      template: taskSchema,
      max_fanout: childCount.optional(),
      concurrency: childCount.optional(),
      min_success: z.number().min(0).max(1, 'is a fraction, from 0 to 1').optional(),
    })
    .optional(),
});

export const workflowSchema = z.strictObject({
  kind: z.literal('workflow'),
  name,
  description: z.string().optional(),
  roles: roles.optional(),
  input: jsonObject.optional(),
  steps: z
    .array(stepSchema)
    .min(1, 'must hold at least one step')
    .max(LIMITS.workflowSteps, `holds more than the limit of ${LIMITS.workflowSteps} steps`),
  output: json.optional(),
});

export type WorkflowDocument = z.infer<typeof workflowSchema>;
export type Step = z.infer<typeof stepSchema>;
/** An action and its settings: a step or a matrix's template, without a place in the graph. */
export type Task = Omit<Step, 'id' | 'description' | 'needs' | 'compensate_with' | 'continue_on'>;
