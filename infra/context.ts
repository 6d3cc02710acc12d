import type { Construct } from 'constructs';
import { z } from 'zod';
import { LOG_LEVELS } from '../packages/values/log.ts';
import type { PercolateProps } from './percolate.ts';

// A value is text when it comes from `cdk -c name=value`, and typed when it comes from cdk.json.
const capacity = z.coerce.number().min(0.5).max(256).multipleOf(0.5);
const flag = z.union([z.boolean(), z.stringbool()], 'expected true or false');
const list = z.union([z.array(z.string()), z.string().transform((items) => items.trim().split(/\s*,\s*/))]);
const Oidc = z.strictObject({
  issuer: z.string(),
  audience: list,
  tenant: z.string().optional(),
  tenantClaim: z.string().optional(),
  createTenants: flag.optional(),
  userClaim: z.string().optional(),
  roles: list.optional(),
  rolesClaim: z.string().optional(),
});
const Context = z
  .object({
    stackName: z.string(),
    proxy: flag,
    gatewayLogRole: flag,
    requestsPerSecond: z.coerce.number().int().min(1).max(2500),
    minCapacity: capacity,
    maxCapacity: capacity,
    runnerConcurrency: z.coerce.number().int().min(2).max(1000),
    retentionDays: z.coerce.number().int().min(1).max(36_500),
    allowedHosts: list,
    corsOrigins: list,
    oidc: Oidc,
    logLevel: z.enum(LOG_LEVELS),
    otlpEndpoint: z.url({ protocol: /^https?$/ }),
    otlpHeadersSecret: z.string().startsWith('arn:'),
    databaseUrl: z.url({ protocol: /^postgres(ql)?$/ }),
  })
  .partial();

/** The stack's settings, from CDK context. */
export function propsFromContext(scope: Construct): PercolateProps & { stackName?: string } {
  const given = Object.fromEntries(Object.keys(Context.shape).map((name) => [name, scope.node.tryGetContext(name)]));
  const { data, error } = Context.safeParse(given);
  if (error) throw new Error(`A setting of the stack is wrong:\n${z.prettifyError(error)}`);
  return data;
}
