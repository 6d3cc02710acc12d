import { Duration, Token } from 'aws-cdk-lib';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { type FunctionOptions, RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { ServingFunction } from '../functions/resources/logins.ts';
import { type AccessOptions, readAccess, writeAccess } from '../packages/api/auth/settings.ts';
import { BATCH_SIZE } from '../packages/engine/sqs/client.ts';
import type { Postgres } from './database.ts';
import { BundledFunction } from './function.ts';
import { API_TIMEOUT } from './gateway.ts';
import type { Network } from './network.ts';
import { DEAD_LETTER_TIMEOUT, type Queues, RUNNER_TIMEOUT } from './queues.ts';
import type { Secrets } from './secrets.ts';

export interface FunctionsOptions extends AccessOptions {
  /** The most runners at once, from 2 to 1,000. Default 20. */
  runnerConcurrency?: number;
  /** Hosts that steps and tools may call although their addresses are private. */
  allowedHosts?: string[];
  /** How many days finished runs are kept, from 1 to 36,500. Default 30. */
  retentionDays?: number;
}

interface FunctionsProps extends FunctionsOptions {
  network: Network;
  postgres: Postgres;
  queues: Queues;
  secrets: Secrets;
  relayName: string;
}

/** A run is a chain of Lambda, SQS, Lambda, which Lambda would otherwise cut after about 16 hops. */
const CHAINED = { recursiveLoop: RecursiveLoop.ALLOW };
/** The next tick does whatever a failed invocation left undone. */
const NOT_RETRIED = { retryAttempts: 0, maxEventAge: Duration.minutes(1), timeout: Duration.minutes(1) };

/** The five functions that serve, and what invokes those that are not behind the gateway. */
export class Functions extends Construct {
  readonly api: BundledFunction;
  readonly runner: BundledFunction;
  readonly deadLetter: BundledFunction;
  readonly relay: BundledFunction;
  readonly tick: BundledFunction;
  readonly #props: FunctionsProps;

  constructor(scope: Construct, id: string, props: FunctionsProps) {
    super(scope, id);
    this.#props = props;
    // Applying 5 MB of YAML peaks at 1.2 GB.
    this.api = this.#add('api', { timeout: API_TIMEOUT, memorySize: 2048 });
    this.runner = this.#add('runner', { ...CHAINED, timeout: RUNNER_TIMEOUT, memorySize: 1024 });
    this.deadLetter = this.#add('dead-letter', { ...CHAINED, timeout: DEAD_LETTER_TIMEOUT });
    this.relay = this.#add('relay', { ...NOT_RETRIED, functionName: props.relayName });
    this.tick = this.#add('tick', NOT_RETRIED);
    const access = writeAccess(props);
    // A mistake has to stop the deploy, and not the API. A value that CloudFormation fills in cannot be checked yet.
    if (!Object.values(access).some(Token.isUnresolved)) readAccess(access);
    this.api.configure(access);
    this.tick.configure({ P8_RETENTION_DAYS: props.retentionDays?.toString() });

    for (const caller of [this.api, this.runner]) {
      caller.configure({
        P8_CREDENTIALS_PREFIX: props.secrets.credentialsPrefix,
        P8_ENCRYPTION_KEY_SECRET: props.secrets.encryptionKey.secretArn,
        P8_ALLOWED_HOSTS: props.allowedHosts?.join(','),
      });
      props.secrets.grantReadCredentials(caller);
    }
    this.runner.addEventSource(batchesOf(props.queues.work, props.runnerConcurrency ?? 20));
    this.deadLetter.addEventSource(batchesOf(props.queues.deadLetters, 2));
    new Rule(this, 'EveryMinute', {
      schedule: Schedule.cron({ minute: '*' }),
      targets: [new LambdaFunction(this.tick)],
    });
  }

  #add(kind: ServingFunction, options: FunctionOptions): BundledFunction {
    const { network, postgres, queues } = this.#props;
    const lambda = new BundledFunction(this, kind, { kind, network, ...options });
    postgres.admit(lambda, kind);
    // Whoever commits an outbox row relays it.
    lambda.configure({ P8_QUEUE_URL: queues.work.queueUrl });
    queues.work.grant(lambda, 'sqs:SendMessage');
    return lambda;
  }
}

function batchesOf(queue: IQueue, maxConcurrency: number): SqsEventSource {
  return new SqsEventSource(queue, { batchSize: BATCH_SIZE, reportBatchItemFailures: true, maxConcurrency });
}
