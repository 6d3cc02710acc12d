import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { z } from 'zod';
import type { Arguments } from '../../database/database.ts';
import { messageOf, Refusal } from '../../values/errors.ts';
import { parseJson } from '../../values/json.ts';
import { logError } from '../../values/log.ts';
import { Name } from '../schemas.ts';
import { isIssuerUrl, type OidcOptions } from './settings.ts';

/** Public-key ones only: with a shared secret, whoever can check a JWT can make one. */
const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];
const DISCOVERY_TIMEOUT_MS = 5000;
const KeysUrl = z.string().refine(isIssuerUrl, 'must be an https:// URL');

/** Checks the JWTs of one OpenID Connect issuer. */
export class Issuer {
  readonly #options: OidcOptions;
  #keys: Promise<JWTVerifyGetKey> | undefined;

  constructor(options: OidcOptions) {
    this.#options = options;
  }

  /** Whom a JWT stands for, as arguments of `p8_core.sign_in`. */
  async identify(jwt: string): Promise<Arguments> {
    const { issuer, tenant, tenantClaim, createTenants, userClaim = 'sub', roles, rolesClaim } = this.#options;
    const claims = await this.#verify(jwt);
    // Some of Cognito's federated providers give the flag as text.
    if (userClaim === 'email' && String(claims.email_verified) !== 'true') throw refusal('its email is not verified');
    return {
      issuer,
      subject: nameIn(claims, 'sub'),
      issuedAt: claims.iat,
      expiresAt: claims.exp,
      tenant: tenantClaim ? nameIn(claims, tenantClaim) : tenant,
      createTenant: createTenants ?? false,
      name: nameIn(claims, userClaim),
      defaultRoles: roles ?? ['member'],
      claimedRoles: rolesClaim && [claims[rolesClaim] ?? []].flat(),
    };
  }

  async #verify(jwt: string): Promise<JWTPayload> {
    const { issuer, audience, rolesClaim } = this.#options;
    const checks = { issuer, algorithms: ALGORITHMS, requiredClaims: rolesClaim ? ['exp', 'iat'] : ['exp'] };
    const { payload } = await jwtVerify(jwt, this.#keyFor, checks).catch((error) => {
      throw error instanceof errors.JOSEError ? refusal(messageOf(error)) : error;
    });
    // Cognito's access tokens name the app in client_id. Elsewhere that claim says who asked, and not whom it is for.
    const meantFor = [payload.aud, payload.token_use === 'access' && payload.client_id].flat();
    if (!audience.some((ours) => meantFor.includes(ours))) throw refusal('it is for another audience');
    return payload;
  }

  /** `jose` keeps the issuer's keys, and fetches them again when they are old or a JWT names a new one. */
  readonly #keyFor: JWTVerifyGetKey = async (header, token) => {
    try {
      this.#keys ??= this.#discover().catch((error) => {
        this.#keys = undefined;
        throw error;
      });
      return await (await this.#keys)(header, token);
    } catch (error) {
      if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
      logError("the issuer's keys could not be read", error);
      throw new Refusal('unavailable', "the issuer's keys could not be read; try again");
    }
  };

  async #discover(): Promise<JWTVerifyGetKey> {
    const { issuer } = this.#options;
    const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
    const response = await fetch(url, { redirect: 'error', signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${url} answered ${response.status}`);
    const { jwks_uri } = z.object({ issuer: z.literal(issuer), jwks_uri: KeysUrl }).parse(parseJson(text));
    return createRemoteJWKSet(new URL(jwks_uri));
  }
}

function nameIn(claims: JWTPayload, claim: string): string {
  const { data } = Name.safeParse(claims[claim]);
  // Trimming would make two of the issuer's names one of ours.
  if (!data || data !== claims[claim]) throw refusal(`its claim "${claim}" is missing, or is not a name`);
  return data;
}

function refusal(reason: string): Refusal {
  return new Refusal('unauthenticated', `this JWT is refused: ${reason}`);
}
