import { z } from 'zod';
import { credentialRefSchema } from '../../definitions/workflow/schema.ts';
import { Refusal } from '../../values/errors.ts';
import { route } from '../route.ts';
import { Paging, pageOf } from '../schemas.ts';

/** Many servers take no longer header. */
const LONGEST_VALUE = 8192;
const MOST_ORIGINS = 20;

const Value = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(LONGEST_VALUE, `must have at most ${LONGEST_VALUE} characters`)
  .regex(/^\P{Cc}*$/u, 'must not hold a line break or another control character');

const Origin = z
  .string()
  .trim()
  .refine(
    (text) => /^https?:\/\/[^\s/\\?#@*{]{1,300}\/?$/i.test(text) && URL.canParse(text),
    'must be a scheme, a host and perhaps a port, such as https://api.example.com, with no path or wildcard',
  );

const Credential = z.object({
  name: z.string(),
  origins: z.array(z.string()),
  key_id: z.string().describe('Names the key that the value is encrypted with.'),
  updated_at: z.string(),
});

export const credentialRoutes = [
  route({
    method: 'put',
    path: '/v1/credentials/{name}',
    summary: "Set a secret of the caller's tenant, for `credential_ref: tenant:NAME`. It cannot be read back",
    body: z.strictObject({
      value: Value,
      origins: z
        .array(Origin)
        .min(1, 'must name an origin that the value may be sent to')
        .max(MOST_ORIGINS, `must name at most ${MOST_ORIGINS} origins`),
    }),
    reply: Credential,
    async handle({ params: { name }, body, caller, database, engine }) {
      if (!credentialRefSchema.safeParse(`tenant:${name}`).success) {
        throw Refusal.of([{ field: 'name', message: 'must be up to 64 letters, digits and _, with no digit first' }]);
      }
      const origins = [...new Set(body.origins.map((origin) => new URL(origin).origin))];
      const stored = await engine.network.vault.encrypt(caller.tenant_id, name, origins, body.value);
      return database.call('put_credential', { name, ...stored });
    },
  }),
  route({
    method: 'get',
    path: '/v1/credentials',
    summary: "List the tenant's credentials, without their values",
    query: Paging,
    reply: pageOf(Credential),
    handle: ({ query, database }) => database.call('list_credentials', query),
  }),
  route({
    method: 'delete',
    path: '/v1/credentials/{name}',
    summary: 'Remove a credential',
    status: 204,
    handle: ({ params, database }) => database.call('delete_credential', params),
  }),
];
