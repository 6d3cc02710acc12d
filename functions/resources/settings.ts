import type { AccessSettings } from '../../packages/api/auth/settings.ts';

/** Everything that a function reads from its environment. The stack's `environment` is typed by it. */
export interface Settings extends AccessSettings {
  /** Where to connect, and as whom. */
  DATABASE_URL: string;
  /** `iam`, or the secret that holds the password. Without it, DATABASE_URL is used as it is. */
  P8_DATABASE_SIGN_IN?: string;
  P8_QUEUE_URL: string;
  /** A `credential_ref` NAME is the secret with this prefix and that name. */
  P8_CREDENTIALS_PREFIX: string;
  /** The secret that lists the keys for tenants' credentials. */
  P8_ENCRYPTION_KEY_SECRET: string;
  /** Hosts that steps may call although their addresses are private, separated by commas. */
  P8_ALLOWED_HOSTS?: string;
  /** The secrets of the functions' database logins, separated by commas. */
  P8_LOGIN_SECRETS: string;
  P8_OPERATOR_KEY_SECRET: string;
  /** The function that Aurora rings when a SQL client starts a run. */
  P8_RELAY_ARN?: string;
  /** How long the tick keeps finished runs. */
  P8_RETENTION_DAYS?: string;
  P8_LOG_LEVEL?: string;
  /** The dimension of the metrics. Without it, none are written. */
  P8_DEPLOYMENT?: string;
  /** Where spans go. Without it, nothing is traced. */
  OTEL_EXPORTER_OTLP_ENDPOINT?: string;
  /** The secret that holds the collector's headers. */
  P8_OTLP_HEADERS_SECRET?: string;
}

const FORMS: Partial<Record<keyof Settings, { pattern: RegExp; expected: string }>> = {
  DATABASE_URL: { pattern: /^postgres(ql)?:\/\//, expected: 'a postgres:// URL' },
  P8_QUEUE_URL: { pattern: /^https?:\/\//, expected: 'the URL of an SQS queue' },
  P8_RETENTION_DAYS: { pattern: /^[1-9]\d{0,4}$/, expected: 'a whole number of days' },
  // Without the slash, a `credential_ref` could complete the name of a secret outside the folder.
  P8_CREDENTIALS_PREFIX: { pattern: /^[\w/+=.@-]+\/$/, expected: 'the start of a secret name, ending in "/"' },
};

export function optionalSetting(name: keyof Settings): string | undefined {
  return checkSetting(name, process.env[name] || undefined);
}

export function checkSetting(name: keyof Settings, value: string | undefined): string | undefined {
  const form = FORMS[name];
  // The value stays out of the message: it may hold a password.
  if (value && form && !form.pattern.test(value)) throw new Error(`the setting ${name} must be ${form.expected}`);
  return value;
}

export function setting(name: keyof Settings): string {
  const value = optionalSetting(name);
  if (!value) throw new Error(`the setting ${name} is missing`);
  return value;
}
