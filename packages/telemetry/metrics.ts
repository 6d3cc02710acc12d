import { takeErrorCount } from '../values/log.ts';

export const NAMESPACE = 'Percolate';
export const DIMENSION = 'Deployment';

const UNITS = {
  OldestReadyStepAge: 'Seconds',
  Ticks: 'Count',
  Errors: 'Count',
  FailedAttempts: 'Count',
  DeadLetters: 'Count',
  RunsEnded: 'Count',
  RunsFailed: 'Count',
  InputTokens: 'Count',
  OutputTokens: 'Count',
} as const;
export type MetricName = keyof typeof UNITS;

let deployment: string | undefined;
const values = new Map<MetricName, number>();

export function setDeployment(name: string | undefined): void {
  deployment = name;
}

export function isMeasuring(): boolean {
  return Boolean(deployment);
}

/** Adds to this invocation's value. */
export function measure(name: MetricName, amount = 1): void {
  if (deployment) values.set(name, (values.get(name) ?? 0) + amount);
}

/** One line in CloudWatch's embedded metric format, which needs no call and no permission. */
export function writeMetrics(): void {
  const errors = takeErrorCount();
  if (errors > 0) measure('Errors', errors);
  if (values.size === 0) return;
  const Metrics = [...values.keys()].map((Name) => ({ Name, Unit: UNITS[Name] }));
  const _aws = {
    Timestamp: Date.now(),
    CloudWatchMetrics: [{ Namespace: NAMESPACE, Dimensions: [[DIMENSION]], Metrics }],
  };
  // Lambda puts a prefix before what `console` writes, and the line has to be JSON alone.
  process.stdout.write(`${JSON.stringify({ _aws, [DIMENSION]: deployment, ...Object.fromEntries(values) })}\n`);
  values.clear();
}
