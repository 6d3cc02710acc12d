import { Duration } from 'aws-cdk-lib';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';

export const RUNNER_TIMEOUT = Duration.minutes(15);
export const DEAD_LETTER_TIMEOUT = Duration.minutes(1);

export class Queues extends Construct {
  readonly work: Queue;
  readonly deadLetters: Queue;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    const secured = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };
    this.deadLetters = new Queue(this, 'DeadLetters', {
      ...secured,
      // Longer than the work queue's, since a dead letter keeps its first enqueue time.
      retentionPeriod: Duration.days(14),
      visibilityTimeout: DEAD_LETTER_TIMEOUT.plus(Duration.minutes(1)),
    });
    this.work = new Queue(this, 'Work', {
      ...secured,
      retentionPeriod: Duration.days(4),
      // Lambda accepts no less than the function's timeout. The runner shortens it to the lease when it starts a batch.
      visibilityTimeout: RUNNER_TIMEOUT.plus(Duration.minutes(1)),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: 5 },
    });
  }
}
