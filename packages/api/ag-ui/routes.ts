import type { RunState } from '../../engine/following/updates.ts';
import { type Route, route } from '../route.ts';
import { ById } from '../schemas.ts';
import { follow, updatesOf } from '../turns.ts';
import { RunInput } from './request.ts';
import { agUiStream } from './stream.ts';
import { Telling } from './telling.ts';
import { runThread } from './thread.ts';

export const agUiRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/agents/{name}/ag-ui',
    summary: 'Ask an agent, or rejoin its turn, as a stream of AG-UI events',
    body: RunInput,
    streams: true,
    reach: ({ params, body }) => ({
      agent: params.name,
      session: body.threadId,
      overrides: { 'forwardedProps.model': body.forwardedProps?.model },
    }),
    quick: true,
    handle: runThread,
  }),
  route({
    method: 'get',
    path: '/v1/runs/{id}/events',
    summary: 'Watch a run: what it has done so far, and then what it does, as AG-UI events',
    params: ById,
    streams: true,
    reach: ({ params }) => ({ run: params.id }),
    quick: true,
    async handle(call) {
      const { run, kind, summary } = await call.database.call<RunState>('follow_run', { runId: call.params.id });
      const ids = { threadId: (kind === 'agent' && summary.session) || run, runId: run };
      return agUiStream({ ids, run, telling: new Telling(), updates: updatesOf(call, follow(call, run)) });
    },
  }),
];
