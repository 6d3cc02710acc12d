import { z } from 'zod';
import { hashKey, newKey } from '../../database/keys.ts';
import { durationSchema, secondsOf } from '../../definitions/duration.ts';
import { bearerKey } from '../input.ts';
import { route } from '../route.ts';
import { Name } from '../schemas.ts';

const MAX_SECONDS = 86_400;

export const tokenRoutes = [
  route({
    method: 'post',
    path: '/v1/tokens',
    summary: 'Make a token for a browser, which reaches some agents and its own sessions only',
    body: z.strictObject({
      user: Name.optional().describe("A user's id or name. By default the caller."),
      tenant: Name.optional().describe("Where the user's name is looked up. By default the caller's own."),
      create: z.boolean().default(false).describe('Adds the user as a member, if the name is new.'),
      agents: z.array(Name).min(1, 'must name an agent').max(100),
      ttl: durationSchema
        .refine((ttl) => secondsOf(ttl) >= 1 && secondsOf(ttl) <= MAX_SECONDS, 'must be from 1s to 24h')
        .default('1h'),
    }),
    reply: z.object({ token: z.string(), expires_at: z.string(), user: z.guid() }),
    status: 201,
    async handle({ body: { user, ttl, ...rest }, caller, database, request }) {
      const token = newKey();
      const made = await database.call<object>('create_token', {
        ...rest,
        user: user ?? caller.id,
        seconds: secondsOf(ttl),
        keyHash: hashKey(token),
        makerHash: hashKey(bearerKey(request)),
      });
      return { token, ...made };
    },
  }),
];
