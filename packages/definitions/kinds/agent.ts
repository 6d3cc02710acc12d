import { z } from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../values/json.ts';
import { compileBind } from '../bind.ts';
import type { Links, Use } from '../catalogue.ts';
import type { CompiledAgent } from '../compiled.ts';
import { compileEntity } from '../entity.ts';
import { turnSteps } from '../workflow/compile.ts';
import { fields, type Kind } from './kind.ts';
import { linkChatModel } from './model.ts';

const DEFAULT_MODEL_CALLS = 10;

/** The keywords that may stand beside `properties`, and become part of a record's schema. */
const RECORD_KEYWORDS = `$schema $id $comment $defs definitions title examples allOf anyOf oneOf not if then else
  dependentRequired dependentSchemas minProperties maxProperties`.split(/\s+/);

const toolChoice = z.strictObject({
  server: fields.text,
  tools: z.array(fields.text).min(1, 'must name a tool').optional(),
  bind: z.custom<JsonObject>(isJsonObject, 'must be a map from each argument to its value').optional(),
});

const schema = z.strictObject({
  ...Object.fromEntries(RECORD_KEYWORDS.map((keyword) => [keyword, z.unknown().optional()])),
  kind: z.literal('agent'),
  name: fields.name,
  description: fields.description,
  roles: fields.roles,
  model: fields.text.optional(),
  tools: z.array(toolChoice).optional(),
  skills: z.array(fields.text).optional(),
  discover: z.boolean().optional(),
  delegates: z.array(fields.text).optional(),
  plan: z.boolean().optional(),
  entities: z.array(fields.text).optional(),
  limit: z.int().min(1).max(1000).optional(),
  context: z
    .strictObject({ window_messages: z.int().min(2).max(1000).optional(), summary_model: fields.text.optional() })
    .optional(),
  output: z.enum(['text', 'structured']).optional(),

  type: z.literal('object').optional(),
  properties: z.custom<JsonObject>(isJsonObject, 'must be a map from each name to its JSON Schema').optional(),
  additionalProperties: z.literal(false, 'must be false, since a record holds only its properties').optional(),
  required: z.array(z.string()).optional(),
  key: z.array(z.string()).optional(),
  visibility: z.enum(['owner', 'tenant']).optional(),
  functions: z.record(z.string(), fields.text).optional(),
});

export type AgentDocument = z.infer<typeof schema>;

function hasRecords({ properties = {} }: AgentDocument): boolean {
  return Object.keys(properties).length > 0;
}

export const agent: Kind<AgentDocument> = {
  schema,
  offers: (document) => (hasRecords(document) ? ['records'] : []),
  async compile(document, links) {
    const { name, description = '', model, limit = DEFAULT_MODEL_CALLS } = document;
    linkChatModel(model, ['model'], links);
    if (document.context?.summary_model)
      linkChatModel(document.context.summary_model, ['context', 'summary_model'], links);

    const keywords = Object.entries(document).filter(([key]) => RECORD_KEYWORDS.includes(key)) as [string, Json][];
    const records = hasRecords(document)
      ? await compileEntity(document, Object.fromEntries(keywords), links)
      : reportRecordKeys(document, links);
    const compiled: CompiledAgent = {
      name,
      prompt: description,
      model,
      schema: records?.schema,
      output: document.output ?? (records ? 'structured' : 'text'),
      tools: linkTools(document, links),
      skills: linkAll(document.skills, { kind: 'skill' }, links, 'skills'),
      discover: document.discover,
      delegates: linkAll(document.delegates, { kind: 'agent' }, links, 'delegates'),
      plan: document.plan,
      entities: linkAll(document.entities, { kind: 'agent', as: 'records' }, links, 'entities'),
      limit,
      context: document.context,
    };
    return { compiled, steps: turnSteps(name), entity: records?.entity };
  },
};

function reportRecordKeys(document: AgentDocument, { report }: Links): undefined {
  const { required, key, visibility, functions, output } = document;
  const given = {
    required: required?.length,
    key: key?.length,
    visibility,
    functions,
    output: output === 'structured',
  };
  for (const [field, value] of Object.entries(given)) if (value) report([field], 'needs properties');
}

function linkAll(names: string[] | undefined, use: Use, links: Links, field: string): string[] | undefined {
  return names && [...new Set(names.filter((name, index) => links.use({ ...use, name }, [field, index])))];
}

function linkTools({ tools: servers = [] }: AgentDocument, links: Links): CompiledAgent['tools'] {
  return servers.map(({ server, tools, bind }, index) => {
    if (servers.findIndex((other) => other.server === server) < index) {
      links.report(['tools', index, 'server'], `"${server}" is listed twice`);
    }
    if (!links.use({ kind: 'toolserver', name: server }, ['tools', index, 'server'])) return { server };
    const names = tools?.map((tool, at) => links.tool(tool, ['tools', index, 'tools', at], server)?.name ?? tool);
    const choice = { server, tools: names && [...new Set(names)] };
    return { ...choice, bind: bind && compileBind(bind, choice, links, ['tools', index, 'bind']) };
  });
}
