import { z } from 'zod';
import { fields, type Kind } from './kind.ts';

const schema = z.strictObject({
  kind: z.literal('rate_limit'),
  name: fields.name,
  description: fields.description,
  per_second: z.number().min(0.0001).max(1_000_000),
  scope: z.enum(['tenant', 'deployment']).optional(),
});

export const rateLimit: Kind<z.infer<typeof schema>> = {
  schema,
  compile: ({ name, per_second, scope = 'tenant' }) => ({ compiled: { name, per_second, scope } }),
};
