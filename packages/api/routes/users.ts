import { z } from 'zod';
import { hashKey, newKey } from '../../database/keys.ts';
import { check } from '../input.ts';
import { route } from '../route.ts';
import { Name, Paging, pageOf } from '../schemas.ts';

const User = z.object({ id: z.guid(), tenant: z.string(), name: z.string(), roles: z.array(z.string()) });

const Role = z.object({ name: z.string(), permissions: z.array(z.string()), built_in: z.boolean() });
const RoleName = z.object({
  name: z.string().regex(/^[a-zA-Z][\w-]{0,63}$/, 'must be a letter, then letters, digits, - or _'),
});

export const userRoutes = [
  route({
    method: 'get',
    path: '/v1/me',
    summary: 'Who this key belongs to',
    reply: User.extend({ tenant_id: z.guid(), permissions: z.array(z.string()) }),
    handle: ({ caller }) => caller,
  }),
  route({
    method: 'post',
    path: '/v1/users',
    summary: 'Add a user with a first key, which is shown only here',
    body: z.strictObject({
      tenant: Name.optional().describe("By default the caller's own. An operator may name a new one."),
      name: Name,
      roles: z.array(Name).min(1).max(100).default(['member']),
    }),
    reply: User.extend({ key: z.string() }),
    status: 201,
    async handle({ body, database }) {
      const key = newKey();
      return { ...(await database.call<object>('create_user', { ...body, keyHash: hashKey(key) })), key };
    },
  }),
  route({
    method: 'get',
    path: '/v1/users',
    summary: "List a tenant's users by name",
    query: Paging.extend({ tenant: z.string().optional() }),
    reply: pageOf(User),
    handle: ({ query, database }) => database.call('list_users', query),
  }),
  route({
    method: 'get',
    path: '/v1/roles',
    summary: 'List the roles',
    reply: pageOf(Role),
    handle: ({ database }) => database.call('list_roles'),
  }),
  route({
    method: 'put',
    path: '/v1/roles/{name}',
    summary: 'Add a role, or change its permissions',
    body: z.strictObject({ permissions: z.array(z.string()).max(100) }),
    reply: Role,
    handle: ({ params, body, database }) => database.call('put_role', { ...check(RoleName, params), ...body }),
  }),
];
