// Who may call from where. The same variables set it for `p8 dev` and on Lambda.
// Every cold start reads them, so they are checked without Zod.
import { Refusal } from '../../values/errors.ts';

export interface OidcOptions {
  /** Exactly as in the `iss` claim: Auth0's ends in a slash, and Cognito's does not. */
  issuer: string;
  /** A JWT must be for one of these: an API's identifier in Auth0, or an app client's id in Cognito. */
  audience: string[];
  /** The tenant of everyone who signs in. Give this or `tenantClaim`. */
  tenant?: string;
  /** The claim that names the tenant. */
  tenantClaim?: string;
  /** Whether a sign-in makes a tenant that is new. Default false. */
  createTenants?: boolean;
  /** The claim that names the user. Default `sub`. */
  userClaim?: string;
  /** The roles of a new user. Default `member`. */
  roles?: string[];
  /** A claim that lists the user's roles, in place of `roles`. */
  rolesClaim?: string;
}

export interface AccessOptions {
  /** The origins of the web pages that may call the API, such as `https://app.example.com`. */
  corsOrigins?: string[];
  /** An OpenID Connect issuer whose JWTs are taken in place of keys. */
  oidc?: OidcOptions;
}

const OIDC_SETTINGS = [
  'P8_OIDC_ISSUER',
  'P8_OIDC_AUDIENCE',
  'P8_OIDC_TENANT',
  'P8_OIDC_TENANT_CLAIM',
  'P8_OIDC_CREATE_TENANTS',
  'P8_OIDC_USER_CLAIM',
  'P8_OIDC_ROLES',
  'P8_OIDC_ROLES_CLAIM',
] as const;

export type AccessSettings = Partial<Record<'P8_CORS_ORIGINS' | (typeof OIDC_SETTINGS)[number], string>>;

/** Whoever could change what is fetched from here could sign in as anyone. */
export function isIssuerUrl(text: string): boolean {
  return /^(https:\/\/|http:\/\/(localhost|127\.0\.0\.1)(:\d+)?(\/|$))/.test(text) && URL.canParse(text);
}

/** An empty variable counts as unset. */
export function readAccess(settings: AccessSettings): AccessOptions {
  const given: AccessSettings = Object.fromEntries(
    Object.entries(settings).map(([name, text]) => [name, text?.trim() || undefined]),
  );
  const corsOrigins = wordsOf(given.P8_CORS_ORIGINS)?.map(readOrigin);
  return OIDC_SETTINGS.some((name) => given[name]) ? { corsOrigins, oidc: readOidc(given) } : { corsOrigins };
}

function readOrigin(text: string): string {
  if (/^https?:\/\/[^/*?#@]+\/?$/i.test(text) && URL.canParse(text)) return new URL(text).origin;
  throw wrong('P8_CORS_ORIGINS', 'must list origins such as https://app.example.com, with no path or wildcard');
}

function readOidc(given: AccessSettings): OidcOptions {
  const { P8_OIDC_ISSUER: issuer = '', P8_OIDC_TENANT: tenant, P8_OIDC_TENANT_CLAIM: tenantClaim } = given;
  const audience = wordsOf(given.P8_OIDC_AUDIENCE);
  const roles = wordsOf(given.P8_OIDC_ROLES);
  const create = given.P8_OIDC_CREATE_TENANTS?.toLowerCase() ?? 'false';
  if (!isIssuerUrl(issuer)) throw wrong('P8_OIDC_ISSUER', 'must be an https:// URL');
  if (!audience?.length) throw wrong('P8_OIDC_AUDIENCE', 'is required');
  if (!tenant === !tenantClaim) throw wrong('P8_OIDC_TENANT', 'set either this or P8_OIDC_TENANT_CLAIM');
  if (tenant && !/^\P{Cc}{1,200}$/u.test(tenant))
    throw wrong('P8_OIDC_TENANT', 'must be a name of up to 200 characters');
  if (!['true', 'false'].includes(create)) throw wrong('P8_OIDC_CREATE_TENANTS', 'must be true or false');
  if (roles?.includes('operator')) throw wrong('P8_OIDC_ROLES', 'must not include operator');
  const { P8_OIDC_USER_CLAIM: userClaim, P8_OIDC_ROLES_CLAIM: rolesClaim } = given;
  return { issuer, audience, tenant, tenantClaim, createTenants: create === 'true', userClaim, roles, rolesClaim };
}

function wordsOf(list: string | undefined): string[] | undefined {
  return list?.split(/[\s,]+/).filter(Boolean);
}

function wrong(field: keyof AccessSettings, message: string): Refusal {
  return Refusal.of([{ field, message }]);
}

/** The variables that `readAccess` reads as these options. */
export function writeAccess({ corsOrigins, oidc }: AccessOptions): AccessSettings {
  return {
    P8_CORS_ORIGINS: corsOrigins?.join(','),
    P8_OIDC_ISSUER: oidc?.issuer,
    P8_OIDC_AUDIENCE: oidc?.audience.join(','),
    P8_OIDC_TENANT: oidc?.tenant,
    P8_OIDC_TENANT_CLAIM: oidc?.tenantClaim,
    P8_OIDC_CREATE_TENANTS: oidc?.createTenants?.toString(),
    P8_OIDC_USER_CLAIM: oidc?.userClaim,
    P8_OIDC_ROLES: oidc?.roles?.join(','),
    P8_OIDC_ROLES_CLAIM: oidc?.rolesClaim,
  };
}
