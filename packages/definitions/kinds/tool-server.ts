import { z } from 'zod';
import type { Json } from '../../values/json.ts';
import type { CompiledToolServer } from '../compiled.ts';
import { argumentOffers } from '../tool-arguments.ts';
import { credentialRefSchema } from '../workflow/schema.ts';
import { fields, type ImportedTools, type Kind } from './kind.ts';

const keys = z.strictObject({
  kind: z.literal('toolserver'),
  // It is the first part of SERVER__OPERATION, which has to be unambiguous and fit in 64 characters.
  name: z
    .string()
    .regex(
      /^(?=.{1,32}$)[A-Za-z](_?[A-Za-z\d-])*$/,
      'must start with a letter, and hold at most 32 letters, digits, - and single _',
    )
    .refine((name) => name !== 'agent', '"agent" is reserved'),
  description: fields.description,
  roles: fields.roles,
  openapi: z
    .union(
      [fields.url, z.record(z.string(), z.unknown() as z.ZodType<Json>)],
      'must be the URL of an OpenAPI document, or the document itself',
    )
    .optional(),
  mcp: fields.url.optional(),
  base_url: fields.url.optional(),
  credential_ref: credentialRefSchema.optional(),
  discoverable: z.boolean().optional(),
  approval: z.enum(['auto', 'writes', 'always', 'never']).optional(),
  approvers: z.array(z.string()).min(1, "must name a role; leave it out for the run's owner").optional(),
});

const schema = keys.superRefine(({ openapi, mcp, base_url }, context) => {
  const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
  if (!openapi && !mcp) refuse('openapi', 'is required, unless mcp gives the URL of an MCP server');
  if (mcp && openapi) refuse('mcp', 'cannot stand beside openapi; a tool server has one or the other');
  if (mcp && base_url) refuse('base_url', 'is only for openapi; mcp is itself the address');
});

export type ToolServerDocument = z.infer<typeof schema>;

export const toolServer: Kind<ToolServerDocument> = {
  schema,
  offers: (_document, imported) => imported?.tools.flatMap((tool) => [tool.name, ...argumentOffers(tool)]) ?? [],
  compile(document, _links, imported) {
    const { name, credential_ref, approval = 'auto', approvers } = document;
    // With the deployment's credential, every caller who found a tool would act as the deployment.
    const { discoverable = credential_ref?.startsWith('tenant:') ?? true } = document;
    const { base_url, tools } = imported as ImportedTools;
    const compiled: CompiledToolServer = { name, base_url, credential_ref, discoverable, approval, approvers };
    return { compiled, tools };
  },
};
