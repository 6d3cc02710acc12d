import type { ToolServerDocument } from '../definitions/kinds/tool-server.ts';
import type { Outbound } from '../outbound/outbound.ts';
import type { ImportedServer } from './imported.ts';
import { importOpenApi } from './openapi/import.ts';

/** Reads a tool server's tools, in the protocol that its document names. */
export async function importToolServer(document: ToolServerDocument, outbound: Outbound): Promise<ImportedServer> {
  const { mcp, openapi = null } = document;
  if (mcp === undefined) return importOpenApi({ ...document, openapi }, outbound);
  const { importMcp } = await import('./mcp/import.ts');
  return importMcp({ ...document, mcp }, outbound);
}
