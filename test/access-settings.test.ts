import { expect, test } from 'vitest';
import { readAccess, writeAccess } from '../packages/api/auth/settings.ts';

const APP = 'https://app.example.com';
const oidc = { issuer: 'https://id.example.com/', audience: ['ours'], tenantClaim: 'org' };

test.each([
  ['P8_CORS_ORIGINS', '*'],
  ['P8_CORS_ORIGINS', `${APP}/chat`],
  ['P8_OIDC_ISSUER', 'http://id.example.com'],
  ['P8_OIDC_AUDIENCE', ''],
  ['P8_OIDC_AUDIENCE', ' , '],
  ['P8_OIDC_CREATE_TENANTS', 'maybe'],
  ['P8_OIDC_TENANT', 'acme'],
  ['P8_OIDC_ROLES', 'member,operator'],
])('the setting %s=%s is refused by name', (name, value) => {
  expect(() => readAccess({ ...writeAccess({ oidc }), [name]: value })).toThrow(name);
});
