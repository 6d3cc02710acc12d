import type { CompiledTool } from '../../definitions/compiled.ts';
import type { Outbound } from '../../outbound/outbound.ts';
import { Failure, messageOf, Refusal } from '../../values/errors.ts';
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../values/json.ts';
import { megabytes } from '../../values/limits.ts';
import { IMPORT_BYTES, IMPORT_MS, type ImportedServer, type Skipped } from '../imported.ts';
import { toolNamer } from '../names.ts';
import { listOf, objectOf, resolve, stringOf } from '../openapi/nodes.ts';
import { Schemas } from '../openapi/schemas.ts';
import type { McpCall } from './call.ts';
import { Connection } from './connection.ts';

const MOST_PAGES = 1000;

export interface McpDefinition {
  name: string;
  mcp: string;
  credential_ref?: string;
}

/** A tool for each of the server's that can be one. A server that cannot be read is a `Refusal` naming the field. */
export async function importMcp(definition: McpDefinition, outbound: Outbound): Promise<ImportedServer> {
  const listed = await readServer(definition, outbound);
  const sources = new Map<string, JsonObject>();
  const skipped: Skipped[] = [];
  for (const [index, source] of listed.entries()) {
    const operation = stringOf(source.name);
    if (!operation) skipped.push({ operation: `tool ${index + 1}`, reason: 'it has no name' });
    else if (sources.has(operation)) skipped.push({ operation, reason: 'an earlier tool has the same name' });
    else sources.set(operation, source);
  }

  const nameOf = toolNamer(definition.name, [...sources.keys()]);
  const tools: CompiledTool[] = [];
  for (const [operation, source] of sources) {
    try {
      tools.push({ server: definition.name, name: nameOf(operation, operation), operation, ...compileTool(source) });
    } catch (error) {
      skipped.push({ operation, reason: messageOf(error) });
    }
  }
  // A server may list its tools in any order, which is no reason for a new version.
  return { base_url: definition.mcp, tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)), skipped };
}

async function readServer({ mcp, credential_ref }: McpDefinition, outbound: Outbound): Promise<JsonObject[]> {
  const limits = { signal: AbortSignal.timeout(IMPORT_MS), maxBytes: IMPORT_BYTES };
  const connection = new Connection({ url: new URL(mcp), credentialRef: credential_ref, outbound, ...limits });
  try {
    await connection.open();
    return await listAll(connection);
  } catch (error) {
    throw Refusal.of([{ field: 'mcp', message: `cannot be read: ${messageOf(error)}` }]);
  } finally {
    await connection.endSession();
  }
}

async function listAll(connection: Connection): Promise<JsonObject[]> {
  const pages: JsonObject[][] = [];
  let bytes = 0;
  let cursor: string | undefined;
  while (pages.length < MOST_PAGES) {
    const { tools, nextCursor } = await connection.listTools(cursor);
    if (!Array.isArray(tools)) throw new Failure('its reply has no list of tools');
    bytes += Buffer.byteLength(writeJson(tools));
    if (bytes > IMPORT_BYTES) throw new Failure(`its tools are larger than the limit of ${megabytes(IMPORT_BYTES)}`);
    pages.push(tools.map(objectOf));
    // An empty cursor is still a cursor.
    if (typeof nextCursor !== 'string') return pages.flat();
    cursor = nextCursor;
  }
  throw new Failure(`its list of tools goes on past the limit of ${MOST_PAGES} pages`);
}

function compileTool(source: JsonObject): Omit<CompiledTool, 'server' | 'name' | 'operation'> {
  const { name, title, description, inputSchema, annotations, execution } = source;
  if (!isJsonObject(inputSchema) || (inputSchema.type ?? 'object') !== 'object') {
    throw new Error('its inputSchema does not describe an object');
  }
  if (objectOf(execution).taskSupport === 'required') throw new Error('it can be called only as a task');
  const call: McpCall = { protocol: 'mcp' };
  if (writeJson(inputSchema).includes('"x-mcp-header"')) call.input_schema = inputSchema;
  return {
    description: stringOf(description) ?? stringOf(title) ?? String(name),
    parameters: new Schemas(inputSchema).bundle(asOneObject(inputSchema)),
    writes: objectOf(annotations).readOnlyHint !== true,
    call,
  };
}

/** Anthropic refuses a choice at the top of a schema. Its members' properties are offered, and the server checks them. */
function asOneObject(schema: JsonObject): JsonObject {
  const { allOf, anyOf, oneOf, ...own } = resolve(schema, schema);
  const members = [allOf, anyOf, oneOf].flatMap(listOf).map((member) => resolve(schema, member));
  const properties = new Map<string, Json[]>();
  for (const [name, property] of members.flatMap((member) => Object.entries(objectOf(member.properties)))) {
    properties.getOrInsert(name, []).push(property);
  }
  const offered = Object.fromEntries([...properties].map(([name, choices]) => [name, { anyOf: choices }]));
  return { ...own, type: 'object', properties: { ...offered, ...objectOf(own.properties) } };
}
