import { z } from 'zod';
import { type Again, untilSettled } from '../../engine/definitions/retry.ts';
import { Refusal } from '../../values/errors.ts';
import { readText } from '../input.ts';
import { route } from '../route.ts';
import { AnyObject, Paging, Problem, pageOf } from '../schemas.ts';

const Summary = z.object({ kind: z.string(), name: z.string(), version: z.int() });

const Definition = Summary.extend({
  document: AnyObject.nullable().describe("Only operators are shown a model's or a tool server's."),
  versions: z.array(z.object({ version: z.int(), created_at: z.string() })),
  tools: z.array(z.object({ name: z.string(), description: z.string(), writes: z.boolean() })),
});

const Listed = Summary.extend({ owner: z.guid().optional().describe("Given for another user's schedule.") });

const Outcome = z.enum(['started', 'skipped', 'missed', 'failed']);

const Firing = z.object({
  scheduled_at: z.string(),
  tenant: z.string(),
  outcome: Outcome,
  run: z.guid().nullable(),
  reason: z.string().nullable(),
});

const Schedule = Definition.extend({ next_due_at: z.string().nullable(), firings: z.array(Firing) });

const owner = z.guid().optional().describe("For a schedule, the id of its user. By default the caller's own.");

const flag = z.stringbool().default(false);

async function known(kind: string): Promise<string> {
  const { isKind, kindHint } = await import('../../definitions/kinds/index.ts');
  if (!isKind(kind)) throw new Refusal('not_found', `the kind ${kindHint(kind)}`);
  return kind;
}

export const definitionRoutes = [
  route({
    method: 'post',
    path: '/v1/definitions',
    summary: 'Apply documents, all or nothing',
    query: z.strictObject({ dry_run: flag.describe('Check everything, and store nothing.') }),
    accepts: ['application/yaml', 'application/json'],
    reply: z.object({ items: z.array(Summary.extend({ changed: z.boolean() })), warnings: Problem.shape.issues }),
    async handle({ query, caller, engine: { database, network }, request }) {
      const text = await readText(request);
      // The parsers and the compiler are most of the API's code, and few requests need them.
      const { applyDefinitions } = await import('../../engine/definitions/apply.ts');
      const outbound = network.forTenant(caller.tenant_id);
      return applyDefinitions({ database, outbound }, caller.id, text, { dryRun: query.dry_run });
    },
  }),
  route({
    method: 'get',
    path: '/v1/definitions',
    summary: 'List definitions',
    query: Paging,
    reply: pageOf(Listed),
    handle: ({ query, database }) => database.call('list_definitions', query),
  }),
  route({
    method: 'get',
    path: '/v1/definitions/{kind}',
    summary: 'List definitions of one kind',
    query: Paging,
    reply: pageOf(Listed),
    handle: async ({ params, query, database }) =>
      database.call('list_definitions', { ...query, kind: await known(params.kind) }),
  }),
  route({
    method: 'get',
    path: '/v1/definitions/{kind}/{name}',
    summary: 'Read a definition, and list its versions',
    query: z.strictObject({
      version: z.coerce.number().pipe(z.int32()).optional().describe('The current one by default.'),
      owner,
    }),
    reply: z.union([Schedule, Definition]),
    async handle({ params: { kind, name }, query, database }) {
      if (kind !== 'schedule') return database.call('get_definition', { kind, name, version: query.version });
      const { readSchedule } = await import('../../engine/schedules/read.ts');
      return readSchedule(database, { name, ...query });
    },
  }),
  route({
    method: 'get',
    path: '/v1/definitions/schedule/{name}/firings',
    summary: "List what became of a schedule's due times, newest first",
    query: Paging.extend({ owner, outcome: Outcome.optional() }),
    reply: pageOf(Firing),
    handle: ({ params, query, database }) => database.call('list_firings', { ...params, ...query }),
  }),
  route({
    method: 'delete',
    path: '/v1/definitions/{kind}/{name}',
    summary: 'Delete a definition that nothing uses',
    query: z.strictObject({
      drop_records: flag.describe("Delete an agent's records too, in every tenant."),
      drop_schedules: flag.describe("Delete a workflow's schedules too, whoever owns them."),
      owner,
    }),
    status: 204,
    handle({ params: { kind, name }, query, database }) {
      if (kind === 'schedule') return database.call('delete_schedule', { name, owner: query.owner });
      const dropping = { dropRecords: query.drop_records, dropSchedules: query.drop_schedules };
      return untilSettled(() => database.call<object | Again>('delete_definition', { kind, name, ...dropping }));
    },
  }),
];
