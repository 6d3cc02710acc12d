// The model searches its request as text, since parsing it would take CPU from what is being measured.
import { ANSWER, GREETING, HELP_QUESTION, TOOL, TOOL_CALLS } from '../contest/jobs.ts';
import { answerParent, listen } from './child.ts';
import type { Counts } from './service.ts';

const none = (): Counts => ({ calls: 0, modelCalls: 0, summaries: 0, messages: 0 });
const occurrences = (text: string, part: string): number => text.split(part).length - 1;
let counts = none();
let serial = 0;

function stream(delta: object, finish_reason: string): string {
  const head = { id: `reply-${serial++}`, object: 'chat.completion.chunk', created: 1, model: 'instant' };
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  const chunks = [
    { ...head, choices: [{ index: 0, delta: { role: 'assistant', ...delta }, finish_reason: null }] },
    { ...head, choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ];
  return `${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')}data: [DONE]\n\n`;
}

function toolCall(name: string, input: object): string {
  const call = { index: 0, id: `call_${serial}`, type: 'function' };
  return stream({ tool_calls: [{ ...call, function: { name, arguments: JSON.stringify(input) } }] }, 'tool_calls');
}

function reply(request: string): string {
  if (!request.includes('"tools":')) {
    counts.summaries++;
    return stream({ content: 'The user asked about orders, and each was looked up.' }, 'stop');
  }
  counts.modelCalls++;
  counts.messages += occurrences(request, '"role":"');
  const turn = request.slice(request.lastIndexOf('"role":"user"'));
  const results = occurrences(turn, '"role":"tool"');
  if (turn.includes(HELP_QUESTION)) {
    if (results === 0) return toolCall('help', { question: 'invoices' });
  } else if (!turn.includes(GREETING) && results < TOOL_CALLS) return toolCall(TOOL.name, { n: results });
  return stream({ content: ANSWER }, 'stop');
}

const url = await listen((request, response) => {
  let body = '';
  request.on('data', (chunk) => {
    body += chunk;
  });
  request.on('end', () => {
    if (request.url === '/v1/chat/completions') {
      response.setHeader('content-type', 'text/event-stream').end(reply(body));
    } else {
      counts.calls++;
      response.setHeader('content-type', 'application/json').end('{"ok":true}');
    }
  });
});

answerParent((question: 'url' | 'counts') => {
  if (question === 'url') return url;
  const taken = counts;
  counts = none();
  return taken;
});
