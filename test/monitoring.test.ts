import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { addChecks } from '../infra/checks.ts';
import { PercolateStack } from '../infra/stack.ts';
import { PROMPT, startObserved } from './support/observed.ts';

const otlpHeadersSecret = 'arn:aws:secretsmanager:us-east-1:111111111111:secret:otlp-AbCdEf';
const outdir = mkdtempSync(join(tmpdir(), 'p8-monitoring-'));
let template;
let stack;
let run;

const all = (type) =>
  Object.entries(template.findResources(type)).map(([id, { Properties }]) => ({ id, ...Properties }));
const serving = () => all('AWS::Lambda::Function').filter(({ id }) => id.startsWith('P8Functions'));
const values = (name) => stack.metrics().flatMap((line) => line[name] ?? []);
const total = (name) => values(name).reduce((sum, value) => sum + value, 0);

beforeAll(async () => {
  const app = new App({ outdir });
  addChecks(app);
  const props = { otlpEndpoint: 'https://collector.example', otlpHeadersSecret };
  template = Template.fromStack(new PercolateStack(app, 'Watched', props));
  const { P8_DEPLOYMENT, P8_LOG_LEVEL } = serving()[0].Environment.Variables;
  stack = await startObserved({ P8_DEPLOYMENT, P8_LOG_LEVEL });

  run = await stack.run('outer');
  await stack.api.start('refused', { text: PROMPT });
  await stack.admin("update p8_core.open_steps set due_at = due_at - interval '400 seconds'");
  await stack.tick();
  await stack.drain();
  await stack.tick();
  await stack.deadLetter(JSON.stringify({ root_id: run.id }));
  await stack.deadLetter('not JSON');
});
afterAll(async () => {
  await stack?.close();
  rmSync(outdir, { recursive: true });
});

test('the alarms and widgets name just the custom metrics that the handlers emit', () => {
  const emitted = stack.metrics().flatMap((line) => {
    const [{ Namespace, Dimensions, Metrics }] = line._aws.CloudWatchMetrics;
    const dimensions = Dimensions[0].flatMap((name) => [name, line[name]]);
    return Metrics.filter(({ Name }) => Number.isFinite(line[Name])).map(({ Name }) => [
      Namespace,
      Name,
      ...dimensions,
    ]);
  });
  const alarmed = all('AWS::CloudWatch::Alarm')
    .flatMap((alarm) => alarm.Metrics?.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []) ?? alarm)
    .map(({ Namespace, MetricName, Dimensions }) => [
      Namespace,
      MetricName,
      ...Dimensions.flatMap(({ Name, Value }) => [Name, Value]),
    ]);
  const [, parts] = all('AWS::CloudWatch::Dashboard')[0].DashboardBody['Fn::Join'];
  const drawn = JSON.parse(parts.map((part) => (typeof part === 'string' ? part : 'token')).join(''))
    .widgets.flatMap(({ properties }) => properties.metrics ?? [])
    .map((metric) => metric.filter((part) => typeof part === 'string'));
  const custom = (metrics) => new Set(metrics.map(String).filter((metric) => metric && !metric.startsWith('AWS/')));

  expect(custom(alarmed).size).toBe(4);
  expect(custom([...alarmed, ...drawn])).toEqual(custom(emitted));
});

test('the metrics count what happened', async () => {
  const counts = { Ticks: 2, RunsEnded: 3, RunsFailed: 1, FailedAttempts: 2, DeadLetters: 2, Errors: 1 };
  const { input, output } = await stack.tokens();
  const tokens = { InputTokens: input, OutputTokens: output };
  for (const [name, expected] of Object.entries({ ...counts, ...tokens })) expect(total(name), name).toBe(expected);
  const [backedUp, drained] = values('OldestReadyStepAge');
  expect(backedUp).toBeGreaterThanOrEqual(400);
  expect(drained).toBe(0);
});

test('every function measures, and those that trace may read the headers', () => {
  expect(serving().map(({ Environment }) => Environment.Variables.P8_DEPLOYMENT)).toEqual(Array(5).fill('Watched'));
  const tracing = serving().filter(({ Environment }) => Environment.Variables.P8_OTLP_HEADERS_SECRET);
  const readers = all('AWS::IAM::Policy').filter((policy) => JSON.stringify(policy).includes(otlpHeadersSecret));
  expect(tracing).toHaveLength(3);
  expect(readers.map(({ Roles }) => Roles[0].Ref)).toEqual(tracing.map(({ Role }) => Role['Fn::GetAtt'][0]));
});

test('every alarm tells the topic and is in the manual, and only silence of the tick is an alarm', () => {
  const manual = readFileSync('docs/operating.md', 'utf8');
  const alarms = all('AWS::CloudWatch::Alarm');
  for (const { AlarmActions, AlarmDescription } of alarms) {
    expect(AlarmActions).toEqual([template.toJSON().Outputs.AlarmTopic.Value]);
    expect(manual).toContain(`### ${AlarmDescription.match(/See (\w+)/)[1]}\n`);
  }
  expect(alarms.filter(({ TreatMissingData }) => TreatMissingData === 'breaching')).toMatchObject([
    { MetricName: 'Ticks', ComparisonOperator: 'LessThanThreshold' },
  ]);
});
