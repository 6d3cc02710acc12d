import { BEARER } from '../../outbound/message.ts';
import type { Placement } from '../../outbound/outbound.ts';
import type { JsonObject } from '../../values/json.ts';
import { listOf, objectOf, resolve, stringOf } from './nodes.ts';

/** Where an operation wants the tool server's one credential. Nowhere when it is declared public. */
export function placementFor(document: JsonObject, operation: JsonObject): Placement | undefined {
  const schemes = objectOf(objectOf(document.components).securitySchemes ?? document.securityDefinitions);
  const placementOfScheme = (name: string): Placement | undefined => placementOf(resolve(document, schemes[name]));
  const declared = operation.security ?? document.security;
  // Many documents define a scheme, or none, and never say where it applies.
  if (declared === undefined) return Object.keys(schemes).map(placementOfScheme).find(Boolean) ?? BEARER;

  const choices = listOf(declared).map((choice) => Object.keys(objectOf(choice)));
  const usable = choices.flatMap((names) => (names.length === 1 ? names.map(placementOfScheme) : [])).find(Boolean);
  if (usable || choices.length === 0 || choices.some((names) => names.length === 0)) return usable;
  const wanted = choices.map((names) => names.join(' with ')).join(' or ');
  throw new Error(`its security (${wanted}) cannot be met with one key, token or password`);
}

function placementOf({ type, scheme, name, in: location }: JsonObject): Placement | undefined {
  const kind = type === 'http' ? stringOf(scheme)?.toLowerCase() : type;
  if (kind === 'bearer' || kind === 'oauth2' || kind === 'openIdConnect') return BEARER;
  if (kind === 'basic') return { header: 'authorization', prefix: 'Basic ', base64: true };
  if (kind !== 'apiKey' || typeof name !== 'string') return undefined;
  if (location === 'query') return { query: name };
  return location === 'cookie' ? { header: 'cookie', prefix: `${name}=` } : { header: name };
}

/** True for a parameter that only repeats the security scheme. The credential fills it, not the caller. */
export function isFilledBy(placement: Placement | undefined, location: string, name: string): boolean {
  if (!placement) return false;
  if ('query' in placement) return location === 'query' && name === placement.query;
  if (location === 'cookie') return placement.prefix === `${name}=`;
  return location === 'header' && name.toLowerCase() === placement.header.toLowerCase();
}
