import type { ListToolsResult, Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { Routines } from '../../database/database.ts';
import { approximate, type JsonObject } from '../../values/json.ts';
import { QueryBody } from '../routes/query.ts';
import { TurnBody } from '../routes/turns.ts';

const PAGE_SIZE = 500;
/** MCP clients give up on a call after a minute. */
export const WAIT_SECONDS = 45;

export const AgentArguments = TurnBody.pick({ input: true, session: true });

export const RunArguments = z.strictObject({
  run: z.guid().describe('The `run` that an agent or a workflow gave.'),
  wait: z.number().min(0).max(WAIT_SECONDS).default(WAIT_SECONDS).describe('Seconds to wait for it.'),
});

interface Runnable {
  kind: 'agent' | 'workflow';
  name: string;
  description: string | null;
  input_schema: JsonObject | null;
}

const AGENT_SCHEMA = schemaOf(AgentArguments);

const BUILT_IN: Tool[] = [
  {
    name: 'query',
    description: 'Reads records with P8QL or a SQL SELECT. Send the query SCHEMA to see what exists and how to ask.',
    inputSchema: schemaOf(QueryBody),
    annotations: { readOnlyHint: true },
  },
  {
    name: 'get_run',
    description: "Gives the result of an agent's or a workflow's run that was still running, or waiting for a person.",
    inputSchema: schemaOf(RunArguments),
    annotations: { readOnlyHint: true },
  },
];

/** A page of what the caller may use. */
export async function listTools(database: Routines, after: string | undefined): Promise<ListToolsResult> {
  const page = await database.call<{ items: Runnable[]; next: string | null }>('list_runnable', {
    limit: PAGE_SIZE,
    after,
  });
  return { tools: [...(after ? [] : BUILT_IN), ...page.items.map(toolFor)], nextCursor: page.next ?? undefined };
}

function toolFor({ kind, name, description, input_schema }: Runnable): Tool {
  const lead = kind === 'agent' ? `Asks the agent ${name}.` : `Runs the workflow ${name}.`;
  return {
    name: `${kind}__${name}`,
    description: description ? `${lead}\n\n${description}` : lead,
    inputSchema: kind === 'agent' ? AGENT_SCHEMA : workflowSchema(input_schema),
  };
}

/** Clients refuse a whole list in which one schema has no `type: object`, or has `true` or `false` for a property. */
function workflowSchema(input: JsonObject | null): Tool['inputSchema'] {
  const { properties = {}, ...rest } = approximate(input ?? {}) as {
    properties?: Record<string, JsonObject | boolean>;
  };
  const written = Object.entries(properties).map(([name, schema]) => [
    name,
    typeof schema === 'boolean' ? { allOf: [schema] } : schema,
  ]);
  return { ...rest, type: 'object', properties: Object.fromEntries(written) };
}

function schemaOf(schema: z.ZodObject): Tool['inputSchema'] {
  return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Tool['inputSchema'];
}
