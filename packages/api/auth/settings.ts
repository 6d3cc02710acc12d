// Who may call from where. The same variables set it for `p8 dev` and on Lambda.
import { z } from 'zod';
import { check } from '../input.ts';
import { Name } from '../schemas.ts';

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

const Words = z.string().transform((list) => list.split(/[\s,]+/).filter(Boolean));

const Origin = z
  .string()
  .refine((text) => /^https?:\/\/[^/*?#@]+\/?$/i.test(text) && URL.canParse(text), {
    error: 'must be an origin such as https://app.example.com, with no path or wildcard',
  })
  .transform((text) => new URL(text).origin);

/** Whoever could change what is fetched from here could sign in as anyone. */
export const IssuerUrl = z
  .string()
  .refine((text) => /^(https:\/\/|http:\/\/(localhost|127\.0\.0\.1)(:\d+)?(\/|$))/.test(text) && URL.canParse(text), {
    error: 'must be an https:// URL',
  });

const Cors = z.object({ P8_CORS_ORIGINS: Words.pipe(z.array(Origin)).optional() });

const Oidc = z.object({
  P8_OIDC_ISSUER: IssuerUrl,
  P8_OIDC_AUDIENCE: Words,
  P8_OIDC_TENANT: Name.optional(),
  P8_OIDC_TENANT_CLAIM: z.string().optional(),
  P8_OIDC_CREATE_TENANTS: z.stringbool('must be true or false').optional(),
  P8_OIDC_USER_CLAIM: z.string().optional(),
  P8_OIDC_ROLES: Words.refine((roles) => !roles.includes('operator'), 'must not include operator').optional(),
  P8_OIDC_ROLES_CLAIM: z.string().optional(),
});

const OidcWithTenant = Oidc.refine((given) => !given.P8_OIDC_TENANT !== !given.P8_OIDC_TENANT_CLAIM, {
  path: ['P8_OIDC_TENANT'],
  error: 'set either this or P8_OIDC_TENANT_CLAIM',
});

export type AccessSettings = Partial<Record<keyof typeof Cors.shape | keyof typeof Oidc.shape, string>>;

/** An empty variable counts as unset. */
export function readAccess(settings: AccessSettings): AccessOptions {
  const given = Object.fromEntries(
    Object.entries(settings).flatMap(([name, text]) => (text ? [[name, text.trim()]] : [])),
  );
  const corsOrigins = check(Cors, given).P8_CORS_ORIGINS;
  if (!Object.keys(Oidc.shape).some((name) => name in given)) return { corsOrigins };
  const read = check(OidcWithTenant, given);
  const oidc = {
    issuer: read.P8_OIDC_ISSUER,
    audience: read.P8_OIDC_AUDIENCE,
    tenant: read.P8_OIDC_TENANT,
    tenantClaim: read.P8_OIDC_TENANT_CLAIM,
    createTenants: read.P8_OIDC_CREATE_TENANTS,
    userClaim: read.P8_OIDC_USER_CLAIM,
    roles: read.P8_OIDC_ROLES,
    rolesClaim: read.P8_OIDC_ROLES_CLAIM,
  };
  return { corsOrigins, oidc };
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
