import { configureTelemetry } from '../../packages/telemetry/telemetry.ts';
import { cachedSecrets } from './secrets.ts';
import { optionalSetting } from './settings.ts';

export function openTelemetry(): void {
  const endpoint = optionalSetting('OTEL_EXPORTER_OTLP_ENDPOINT');
  const secret = endpoint && optionalSetting('P8_OTLP_HEADERS_SECRET');
  const read = cachedSecrets();
  configureTelemetry({
    logLevel: optionalSetting('P8_LOG_LEVEL'),
    deployment: optionalSetting('P8_DEPLOYMENT'),
    endpoint,
    headers: secret ? () => read(secret) : undefined,
  });
}
