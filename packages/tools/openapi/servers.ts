import { Refusal } from '../../values/errors.ts';
import type { Json, JsonObject } from '../../values/json.ts';
import { PATH_PARAMETER } from './http-call.ts';
import { listOf, objectOf, stringOf } from './nodes.ts';
import { swaggerServers } from './swagger.ts';

export interface Servers {
  baseUrl: string;
  /** True when the definition gave `base_url`, which then stands for every server in the document. */
  overridden: boolean;
  /** Where the document was read from. */
  address?: URL;
}

export function serversOf(
  document: JsonObject,
  address: URL | undefined,
  definition: { base_url?: string; credential_ref?: string },
): Servers {
  if (definition.base_url) return { baseUrl: definition.base_url, overridden: true };
  const baseUrl = urlOf(document.swagger ? swaggerServers(document, address) : listOf(document.servers), address);
  if (!baseUrl) throw needsBaseUrl('the document names no http or https server');
  // Whoever serves the document could otherwise have the credential sent anywhere.
  if (address && definition.credential_ref && new URL(baseUrl).origin !== address.origin) {
    throw needsBaseUrl(`the document sends calls to ${baseUrl}, and a credential goes only where the definition says`);
  }
  return { baseUrl, overridden: false, address };
}

/** The base URL of an operation that lists servers of its own. */
export function ownBaseUrl(servers: Servers, listed: Json[], sendsCredential: boolean): string | undefined {
  if (servers.overridden || listed.length === 0) return undefined;
  const url = urlOf(listed, servers.address ?? new URL(servers.baseUrl));
  if (!url) throw new Error('it names no http or https server');
  if (sendsCredential && new URL(url).origin !== new URL(servers.baseUrl).origin) {
    throw new Error(`its server, ${url}, is not where the credential may go`);
  }
  return url;
}

function urlOf([first]: Json[], address?: URL): string | undefined {
  const { url: template, variables } = objectOf(first);
  const text = (stringOf(template) ?? '/').replace(PATH_PARAMETER, (whole, name: string) =>
    String(objectOf(objectOf(variables)[name]).default ?? whole),
  );
  if (text.includes('{') || !URL.canParse(text, address?.href)) return undefined;
  const { protocol, origin, pathname } = new URL(text, address);
  return /^https?:$/.test(protocol) ? origin + pathname.replace(/\/$/, '') : undefined;
}

function needsBaseUrl(reason: string): Refusal {
  return Refusal.of([{ field: 'base_url', message: `is needed, because ${reason}` }]);
}
