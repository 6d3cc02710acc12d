import { createHash } from 'node:crypto';
import type { CompiledTool, CompiledToolServer } from '../../definitions/compiled.ts';
import { type Json, type JsonObject, writeJson } from '../../values/json.ts';
import { LIMITS } from '../../values/limits.ts';
import type { ToolContext } from '../call.ts';
import { Connection, type Handshake } from './connection.ts';
import { valueOfResult } from './result.ts';
import type { Endpoint } from './wire.ts';

/** A `CompiledTool`'s `call`. */
export type McpCall = {
  protocol: 'mcp';
  /** The server's own schema, kept only where it asks for arguments in headers. */
  input_schema?: JsonObject;
};

const KEPT_HANDSHAKES = 1000;
const handshakes = new Map<string, Handshake>();

export async function callMcpTool(
  tool: CompiledTool,
  server: CompiledToolServer,
  args: JsonObject,
  context: ToolContext,
): Promise<Json> {
  const url = new URL(server.base_url);
  const endpoint: Endpoint = { ...context, url, credentialRef: server.credential_ref, maxBytes: LIMITS.resultBytes };
  const key = await sessionKey(endpoint);

  async function callWith(known: Handshake | undefined): Promise<JsonObject> {
    const connection = new Connection(endpoint, known);
    const handshake = await connection.open();
    if (handshakes.size >= KEPT_HANDSHAKES) handshakes.clear();
    if (!known) handshakes.set(key, handshake);
    try {
      return await connection.callTool(tool.operation, args, (tool.call as McpCall).input_schema);
    } catch (error) {
      if (known && connection.forgotten) return callWith(undefined);
      throw error;
    }
  }
  return valueOfResult(await callWith(handshakes.get(key)));
}

/** A session may hold state, so it belongs to one tenant and one value of the credential. */
async function sessionKey({ url, credentialRef, outbound }: Endpoint): Promise<string> {
  const secret = credentialRef && (await outbound.secret(credentialRef, url.origin));
  return createHash('sha256')
    .update(writeJson([outbound.tenantId, url.href, secret]))
    .digest('hex');
}
