import { z } from 'zod';
import { Work } from '../../engine/work.ts';
import type { Json } from '../../values/json.ts';
import { route } from '../route.ts';

const ByLease = z.object({ lease: z.string().regex(/^[0-9a-f-]{36}_\d{1,9}_-?\d{1,9}_[0-9a-f-]{36}$/) });

const WorkItem = z.object({
  lease: z.string(),
  input: z.unknown(),
  run: z.guid(),
  workflow: z.string(),
  step: z.string(),
  index: z.int().nullable(),
  attempt: z.int(),
  idempotency_key: z.string(),
  lease_seconds: z.number(),
  expires_at: z.string(),
});

export const leaseRoutes = [
  route({
    method: 'post',
    path: '/v1/leases',
    summary: "Claim work steps of the caller's tenant",
    body: z.strictObject({ queue: z.string().default('default'), limit: z.int().min(1).max(1000).default(1) }),
    reply: z.object({ items: z.array(WorkItem) }),
    handle: async ({ body, caller, engine }) => ({
      items: await new Work(engine, caller.id).claim(body.queue, body.limit),
    }),
  }),
  route({
    method: 'post',
    path: '/v1/leases/{lease}/heartbeat',
    summary: 'Extend a lease. A 409 says to stop the work',
    params: ByLease,
    reply: z.object({ expires_at: z.string() }),
    handle: ({ params, caller, engine }) => new Work(engine, caller.id).heartbeat(params.lease),
  }),
  route({
    method: 'post',
    path: '/v1/leases/{lease}/complete',
    summary: "Report a work step's result",
    params: ByLease,
    body: z.strictObject({ result: z.unknown().optional() }),
    reply: z.object({}),
    async handle({ params, body, caller, engine }) {
      await new Work(engine, caller.id).complete(params.lease, (body.result ?? null) as Json);
      return {};
    },
  }),
  route({
    method: 'post',
    path: '/v1/leases/{lease}/fail',
    summary: 'Report that an attempt failed',
    params: ByLease,
    body: z.strictObject({
      error: z.string().default('the worker gave no reason'),
      terminal: z.boolean().default(false).describe('True when another attempt would not help.'),
      uncertain: z.boolean().default(false).describe('True when it may have had its effect, so that a saga undoes it.'),
    }),
    reply: z.object({}),
    async handle({ params, body, caller, engine }) {
      await new Work(engine, caller.id).fail(params.lease, body);
      return {};
    },
  }),
];
