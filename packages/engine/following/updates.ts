// What a follower of a run is told, whichever way it was learnt.
import type { TurnEvent } from '../../agent/loop.ts';
import type { Delta, Message, Usage } from '../../models/chat.ts';
import type { Json } from '../../values/json.ts';
import type { RunView, StepView } from '../waiting.ts';

/** Names one message. */
export interface Place {
  turn: string;
  /** The question is 0. */
  index: number;
  /** In a delegate's turn: the calls that led to it. */
  via: NonNullable<TurnEvent['via']>;
}

export interface Approval {
  run: string;
  call: string;
  call_id: string;
  tool: string;
  arguments: Json;
  approvers: string[] | null;
}

export interface RunState extends Pick<RunView, 'status' | 'output' | 'error'> {
  run: string;
  kind: string;
  /** It has ended, and so has its compensation. */
  over: boolean;
  /** Empty until the whole run waits. */
  approvals: Approval[];
  summary: { session: string | null; usage: Usage & { model_calls: number } };
}

export interface Reading extends RunState {
  /** Those that have started, in that order. */
  steps: Pick<StepView, 'id' | 'status'>[];
  messages: (Place & { step: string; message: Message })[];
}

/** A reply always comes as deltas that add up to it, and then as a message. */
export type Update =
  | { type: 'step_started' | 'step_finished'; step: string; status: StepView['status'] }
  | { type: 'delta'; place: Place; delta: Delta }
  /** The deltas so far of this reply are void: their attempt failed. */
  | { type: 'discard'; place: Place }
  | { type: 'message'; place: Place; message: Message }
  /** The last one. The run is over, waits for approval, or goes on past the follower's time. */
  | { type: 'end'; state: RunState };
