// The AG-UI events that the server sends, with the fields that it fills in.
import type { Approval } from './shapes.ts';

type TokenCount = { inputTokens?: number; cachedInputTokens?: number; outputTokens?: number };

type Outcome =
  { type: 'success' } | { type: 'cancelled' } | { type: 'interrupt'; interrupts: { metadata: Approval }[] };

export type TerminalEvent =
  | { type: 'RUN_FINISHED'; outcome: Outcome; result?: unknown; usage: TokenCount[] }
  | {
      type: 'RUN_ERROR';
      code: 'run_failed' | 'still_running' | 'stream_failed';
      message: string;
      usage?: TokenCount[];
    };

/** A delegate's events have `subagentRunId`. */
export type RunEvent = { subagentRunId?: string } & (
  | TerminalEvent
  | { type: 'RUN_STARTED'; threadId: string; metadata: { run: string } }
  | { type: 'STEP_STARTED' | 'STEP_FINISHED'; stepName: string; metadata?: { status: string } }
  | { type: 'TEXT_MESSAGE_START'; messageId: string; role: 'user' | 'assistant' }
  | { type: 'TEXT_MESSAGE_CONTENT'; messageId: string; delta: string }
  | { type: 'TEXT_MESSAGE_END'; messageId: string }
  | { type: 'REASONING_MESSAGE_CONTENT'; messageId: string; delta: string }
  | { type: `REASONING_${'' | 'MESSAGE_'}${'START' | 'END'}`; messageId: string }
  | { type: 'TOOL_CALL_START'; toolCallId: string; toolCallName: string; parentMessageId: string }
  | { type: 'TOOL_CALL_ARGS'; toolCallId: string; delta: string }
  | { type: 'TOOL_CALL_END'; toolCallId: string }
  | { type: 'TOOL_CALL_RESULT'; toolCallId: string; content: string; metadata?: { is_error: true } }
  | { type: 'SUBAGENT_STARTED'; name: string; parentToolCallId: string }
  | { type: 'SUBAGENT_FINISHED'; result?: string }
  | { type: 'SUBAGENT_ERROR'; message: string }
  | { type: 'MESSAGES_SNAPSHOT'; messages: { id: string; role: string; content?: string }[] }
);
