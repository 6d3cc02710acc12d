/** Says only that something is due in this root run, so a duplicate, late or lost message changes no result. */
export interface Message {
  root_id: string;
}

export interface Envelope extends Message {
  /** The outbox row. */
  id: string;
  tenant_id: string;
  /** At most 900, as SQS allows. */
  delay_seconds: number;
}

export interface Queue {
  /** Resolves with the ids that were accepted. The rest stay in the outbox. */
  send(envelopes: Envelope[]): Promise<string[]>;
}
