import { isIP, type LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Failure } from '../values/errors.ts';

export interface AddressPolicy {
  allowLoopback: boolean;
  /** Names and addresses that may be called although they are not public. */
  allowedHosts: string[];
}

/** Says why `host`, found at `address`, may not be called. Nothing when it may. */
export type Guard = (host: string, address: string) => Failure | undefined;

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3');

export function createGuard({ allowLoopback, allowedHosts }: AddressPolicy): Guard {
  const listed = new Set(allowedHosts.map(listedHost));
  return (host, address) => {
    const range = rangeOf(address);
    if (range === 'unicast' || (range === 'loopback' && allowLoopback) || listed.has(canonical(host))) return undefined;
    return new Failure(`${host} is not a public address (${range}). To call it, list it in P8_ALLOWED_HOSTS`);
  };
}

/** A socket dials what its lookup returns, so there is no second answer that could differ from the one checked. */
export function guardLookup(guard: Guard, lookup: LookupFunction): LookupFunction {
  return (host, options, callback) =>
    lookup(host, options, (error, found, family) => {
      if (error) return callback(error, []);
      const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
      const refusal = addresses.map((address) => guard(host, address)).find(Boolean);
      return refusal ? callback(refusal, []) : callback(null, found, family);
    });
}

/** IPv6 forms that wrap an IPv4 address (mapped, NAT64, 6to4, Teredo) have ranges of their own, so none is unicast. */
function rangeOf(address: string): string {
  const parsed = ipaddr.parse(address);
  const range = parsed.range();
  return range === 'unicast' && parsed instanceof ipaddr.IPv6 && !parsed.match(GLOBAL_IPV6) ? 'reserved' : range;
}

function listedHost(entry: string): string {
  const host = entry.trim().replace(/^\[(.*)\]$/, '$1');
  if (isIP(host) || /^[\w.-]+$/.test(host)) return canonical(host);
  throw new Error(`P8_ALLOWED_HOSTS: "${entry}" must be a host name or an address, with no scheme, port or wildcard`);
}

function canonical(host: string): string {
  return isIP(host) ? ipaddr.parse(host).toString() : host.toLowerCase().replace(/\.$/, '');
}
