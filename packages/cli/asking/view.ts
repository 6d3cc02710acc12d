import type { AgUiEvent } from '../../api/ag-ui/events.ts';
import { shorten } from '../../values/text.ts';
import { oneLine, print, readable, warn, write } from '../terminal.ts';

const SHOWN_CHARACTERS = 160;

/** What the agent says goes to standard output as it comes, and what it does to standard error. */
export class TurnView {
  readonly #calls = new Map<string, { name: string; text: string; depth: number }>();
  readonly #depths = new Map<string | undefined, number>();
  #midLine = false;
  #hasSpoken = false;
  /** A carriage return, until the next delta shows whether it ends a line. */
  #held = '';

  show(event: AgUiEvent): void {
    const depth = ('subagentRunId' in event && this.#depths.get(event.subagentRunId)) || 0;
    switch (event.type) {
      case 'TEXT_MESSAGE_CONTENT':
        if (depth === 0) this.#say(event.delta);
        break;
      case 'TEXT_MESSAGE_END':
        this.#endLine();
        break;
      case 'TOOL_CALL_START':
        this.#calls.set(event.toolCallId, { name: event.toolCallName, text: '', depth });
        break;
      case 'TOOL_CALL_ARGS': {
        const call = this.#calls.get(event.toolCallId);
        if (call) call.text += event.delta;
        break;
      }
      case 'TOOL_CALL_END':
        this.#showCall(event.toolCallId);
        break;
      case 'SUBAGENT_STARTED':
        this.#showCall(event.parentToolCallId ?? '');
        this.#depths.set(event.subagentRunId, (this.#depths.get(event.parentSubagentRunId) ?? 0) + 1);
        break;
      case 'TOOL_CALL_RESULT':
        this.#note(depth, `${event.metadata?.is_error ? '✗' : '←'} ${readable(event.content)}`);
        break;
      case 'MESSAGES_SNAPSHOT':
        if (this.#hasSpoken) this.#note(0, 'That reply broke off, and does not count.');
        break;
      case 'RUN_FINISHED':
        if (event.result !== undefined && typeof event.result !== 'string') print(readable(event.result));
    }
  }

  #say(delta: string): void {
    const text = this.#held + delta;
    this.#held = text.endsWith('\r') ? '\r' : '';
    write(this.#held ? text.slice(0, -1) : text);
    [this.#midLine, this.#hasSpoken] = [!text.endsWith('\n'), true];
  }

  #showCall(id: string): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (call) this.#note(call.depth, `→ ${call.name} ${call.text}`);
  }

  #note(depth: number, text: string): void {
    this.#endLine();
    warn('  '.repeat(depth) + shorten(oneLine(text), SHOWN_CHARACTERS));
  }

  #endLine(): void {
    if (this.#midLine) write('\n');
    [this.#midLine, this.#held] = [false, ''];
  }
}
