import type { Model } from 'openai/resources/models';
import { Refusal } from '../../values/errors.ts';
import { requireReach } from '../auth/reach.ts';
import { type Route, route } from '../route.ts';
import { eventStream } from '../sse.ts';
import { startAndFollow, takeTurn, updatesOf } from '../turns.ts';
import { chunks, completion } from './completion.ts';
import { errorReply } from './errors.ts';
import { CompletionRequest, readChat } from './request.ts';

export const openaiRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/chat/completions',
    summary: "Ask an agent, in the shape of OpenAI's chat completions",
    body: CompletionRequest,
    errorReply,
    reach: ({ body }) => ({ agent: body.model }),
    quick: true,
    async handle(call) {
      const { model, stream, stream_options } = call.body;
      const { input, chat } = readChat(call.body);
      const { session, structured } = await call.database.call<{ session: string; structured: boolean }>(
        'open_chat',
        chat,
      );
      await requireReach(call, { session });
      const start = { agent: model, input: { input, session } };
      if (!stream) {
        const state = await takeTurn(call, start);
        return completion({ run: state.run, model, structured }, state);
      }
      const { id, follower } = await startAndFollow(call, start);
      const includeUsage = stream_options?.include_usage ?? false;
      return eventStream(chunks({ run: id, model, structured }, updatesOf(call, follower), includeUsage));
    },
  }),
  route({
    method: 'get',
    path: '/v1/models',
    summary: "List the agents that you may ask, in the shape of OpenAI's models",
    errorReply,
    reach: () => ({}),
    quick: true,
    async handle({ caller: { agents }, database }) {
      const all = await database.call<Model[]>('list_chat_models');
      return { object: 'list', data: all.filter(({ id }) => agents?.includes(id) ?? true) };
    },
  }),
  route({
    method: 'get',
    path: '/v1/models/{name}',
    summary: "Read one agent, in the shape of OpenAI's models",
    errorReply,
    reach: ({ params }) => ({ agent: params.name }),
    quick: true,
    async handle({ params: { name }, database }) {
      const found = (await database.call<Model[]>('list_chat_models')).find(({ id }) => id === name);
      if (!found) throw new Refusal('not_found', `there is no agent named "${name}"`);
      return found;
    },
  }),
];
