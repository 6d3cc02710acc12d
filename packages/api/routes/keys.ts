import { z } from 'zod';
import { hashKey, newKey } from '../../database/keys.ts';
import { bearerKey } from '../input.ts';
import { route } from '../route.ts';
import { ById, Name, Paging, pageOf } from '../schemas.ts';

const Key = z.object({
  id: z.guid(),
  user: z.guid(),
  name: z.string().nullable(),
  created_at: z.string(),
  expires_at: z.string().nullable(),
});

const Holder = z.guid("must be a user's id").optional().describe('By default the caller.');

export const keyRoutes = [
  route({
    method: 'post',
    path: '/v1/keys',
    summary: 'Make a key, which is shown only here',
    body: z.strictObject({
      user: Holder,
      name: Name.optional(),
      expires_at: z.iso.datetime({ offset: true, error: 'must be a time such as 2030-01-31T12:00:00Z' }).optional(),
    }),
    reply: Key.extend({ key: z.string() }),
    status: 201,
    async handle({ body, caller, database, request }) {
      const key = newKey();
      const made = await database.call<object>('create_key', {
        userId: body.user ?? caller.id,
        keyHash: hashKey(key),
        makerHash: hashKey(bearerKey(request)),
        name: body.name,
        expiresAt: body.expires_at,
      });
      return { ...made, key };
    },
  }),
  route({
    method: 'get',
    path: '/v1/keys',
    summary: "List a user's keys that are not revoked",
    query: Paging.extend({ after: z.guid().optional(), user: Holder }),
    reply: pageOf(Key),
    handle: ({ query: { user, ...paging }, caller, database }) =>
      database.call('list_keys', { userId: user ?? caller.id, ...paging }),
  }),
  route({
    method: 'delete',
    path: '/v1/keys/{id}',
    summary: 'Revoke a key',
    params: ById,
    status: 204,
    handle: ({ params, database }) => database.call('revoke_key', { keyId: params.id }),
  }),
];
