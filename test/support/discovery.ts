// Scripts for turns that use the built-in tools.

export const call = (name, args = {}) => ({ calls: [{ name, arguments: args }] });
export const activate = (...names) => call('activate_functions_by_name', { function_names: names });
export const toolNames = ({ tools }) => tools.map(({ name }) => name);

/** The tool results since the last question. */
export const resultsIn = ({ messages }) =>
  messages.slice(messages.findLastIndex(({ role }) => role === 'user')).filter(({ role }) => role === 'tool');

/** Gives each reply in order, then `Done`. A function makes its reply from the last result and the request. */
export const inOrder =
  (...steps) =>
  (request) => {
    const turn = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'user'));
    const step = steps[turn.filter(({ role }) => role === 'assistant').length] ?? { text: 'Done' };
    return typeof step === 'function' ? step(turn.at(-1).result, request) : step;
  };

export const openapi = (paths, rest = {}) => ({
  openapi: '3.0.3',
  info: { title: 'API', version: '1' },
  paths,
  ...rest,
});

export const operation = (operationId, summary, rest = {}) => ({
  operationId,
  summary,
  responses: { 200: { description: 'Done.' } },
  ...rest,
});
