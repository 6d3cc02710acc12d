import { Duration, Stack } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { DIMENSION, type MetricName, NAMESPACE } from '../packages/telemetry/metrics.ts';
import type { LogLevel } from '../packages/values/log.ts';
import type { BundledFunction } from './function.ts';
import type { Functions } from './functions.ts';
import type { Queues } from './queues.ts';
import { grantReadValue } from './secrets.ts';

export interface MonitoringOptions {
  /** The metrics' `Deployment` dimension. By default, one for this construct alone. */
  deploymentName?: string;
  /** Default `info`. */
  logLevel?: LogLevel;
  /** The base URL of an OTLP/HTTP collector. Without it, nothing is traced. */
  otlpEndpoint?: string;
  /** The full ARN of a secret that holds the collector's headers, as `name=value,name=value`. */
  otlpHeadersSecret?: string;
}

interface MonitoringProps extends MonitoringOptions {
  deploymentName: string;
  functions: Functions;
  queues: Queues;
}

const period = Duration.minutes(5);

/** What the functions report, the alarms on it, and a dashboard. */
export class Monitoring extends Construct {
  /** Told when an alarm starts and when it ends. */
  readonly topic: Topic;
  readonly #deployment: string;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    this.#deployment = props.deploymentName;
    const { api, runner, deadLetter, relay, tick } = props.functions;
    const { work, deadLetters } = props.queues;
    const lambdas = { api, runner, deadLetter, relay, tick };
    this.#configure(Object.values(lambdas), [api, runner, deadLetter], props);
    this.topic = this.#addTopic();

    const each = (name: string): Record<string, cloudwatch.Metric> =>
      Object.fromEntries(
        Object.entries(lambdas).map(([label, lambda]) => [
          label,
          lambda.metric(name, { label, period, statistic: 'Sum' }),
        ]),
      );
    const crashes = new cloudwatch.MathExpression({
      expression: `SUM([${Object.keys(lambdas).join(', ')}])`,
      usingMetrics: each('Errors'),
      label: 'Failed invocations',
      period,
    });
    const oldestStep = this.#metric('OldestReadyStepAge', 'Maximum');
    const oldestDeadLetter = deadLetters.metricApproximateAgeOfOldestMessage({ period });

    const alarms = [
      this.#alarm('DeadLetters', 'A message ran out of deliveries', this.#metric('DeadLetters'), { threshold: 1 }),
      this.#alarm('DeadLettersStuck', 'Dead letters are not being handled', oldestDeadLetter, { threshold: 7200 }),
      this.#alarm('OldestReadyStep', 'A step has waited 5 minutes for a runner', oldestStep, { threshold: 300 }),
      this.#alarm('Errors', 'The functions are logging errors', this.#metric('Errors'), { threshold: 5 }),
      this.#alarm('FailedInvocations', 'A function crashed or timed out', crashes, { threshold: 1 }),
      this.#alarm('SilentTick', 'No tick has succeeded for 10 minutes', this.#metric('Ticks'), {
        threshold: 1,
        evaluationPeriods: 2,
        comparisonOperator: cloudwatch.ComparisonOperator.LESS_THAN_THRESHOLD,
        treatMissingData: cloudwatch.TreatMissingData.BREACHING,
      }),
    ];

    const graph = (title: string, ...left: cloudwatch.IMetric[]): cloudwatch.IWidget =>
      new cloudwatch.GraphWidget({ title, left, width: 8 });
    new cloudwatch.Dashboard(this, 'Dashboard', {
      widgets: [
        [new cloudwatch.AlarmStatusWidget({ alarms, width: 24 })],
        [
          graph('Runs', this.#metric('RunsEnded'), this.#metric('RunsFailed')),
          graph('Failed attempts and dead letters', this.#metric('FailedAttempts'), this.#metric('DeadLetters')),
          graph('Tokens', this.#metric('InputTokens'), this.#metric('OutputTokens')),
        ],
        [
          graph('Oldest ready step', oldestStep),
          graph('Messages waiting', work.metricApproximateNumberOfMessagesVisible({ period })),
          graph('Ticks', this.#metric('Ticks')),
        ],
        [
          graph('Errors', this.#metric('Errors'), crashes),
          graph('Invocations', ...Object.values(each('Invocations'))),
          graph('Throttles', ...Object.values(each('Throttles'))),
        ],
      ],
    });
  }

  #configure(all: BundledFunction[], tracing: BundledFunction[], options: MonitoringOptions): void {
    const { logLevel = 'info', otlpEndpoint, otlpHeadersSecret } = options;
    if (otlpHeadersSecret && !otlpEndpoint) throw new Error('otlpHeadersSecret needs otlpEndpoint');
    const secret = otlpHeadersSecret ? Secret.fromSecretCompleteArn(this, 'OtlpHeaders', otlpHeadersSecret) : undefined;
    for (const lambda of all) lambda.configure({ P8_LOG_LEVEL: logLevel, P8_DEPLOYMENT: this.#deployment });
    for (const lambda of tracing) {
      lambda.configure({ OTEL_EXPORTER_OTLP_ENDPOINT: otlpEndpoint, P8_OTLP_HEADERS_SECRET: otlpHeadersSecret });
      if (secret) grantReadValue(secret, lambda);
    }
  }

  #addTopic(): Topic {
    const topic = new Topic(this, 'Alarms', { enforceSSL: true });
    // The policy that enforces TLS replaces the default one, which is what lets alarms publish.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
      }),
    );
    return topic;
  }

  #metric(metricName: MetricName, statistic = 'Sum'): cloudwatch.Metric {
    const dimensionsMap = { [DIMENSION]: this.#deployment };
    return new cloudwatch.Metric({ namespace: NAMESPACE, metricName, dimensionsMap, statistic, period });
  }

  #alarm(
    id: string,
    meaning: string,
    metric: cloudwatch.IMetric,
    rule: Partial<cloudwatch.CreateAlarmOptions> & { threshold: number },
  ): cloudwatch.Alarm {
    const alarm = new cloudwatch.Alarm(this, id, {
      metric,
      alarmDescription: `${meaning}. See ${id} in docs/operating.md.`,
      evaluationPeriods: 1,
      treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      ...rule,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    alarm.addOkAction(new SnsAction(this.topic));
    return alarm;
  }
}
