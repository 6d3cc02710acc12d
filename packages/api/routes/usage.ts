import { z } from 'zod';
import { type Route, route } from '../route.ts';
import { pageOf } from '../schemas.ts';
import { Usage } from './sessions.ts';

const Moment = z
  .string()
  .transform((text) => (text.includes('T') ? text : `${text}T00:00:00Z`))
  .pipe(
    z.iso.datetime({
      offset: true,
      error: 'must be a date such as 2027-01-31, or a time such as 2027-01-31T09:00:00Z',
    }),
  );

export const usageRoutes: Route[] = [
  route({
    method: 'get',
    path: '/v1/usage',
    summary: 'Sum the tokens of the sessions that you may see, by agent and model',
    query: z.strictObject({
      since: Moment.optional().describe('From this moment on. A date stands for its midnight in UTC.'),
      until: Moment.optional().describe('Before this moment.'),
    }),
    reply: pageOf(Usage.extend({ agent: z.string(), model: z.string(), model_calls: z.int() })),
    handle: ({ query, database }) => database.call('list_usage', query),
  }),
];
