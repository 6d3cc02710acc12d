/** Each kind of function signs in as a login of its own, with the rights of one group. */
export const LOGINS = {
  api: { name: 'p8_api_login', group: 'p8_api' },
  runner: { name: 'p8_runner_login', group: 'p8_runner' },
  relay: { name: 'p8_relay_login', group: 'p8_relay' },
  tick: { name: 'p8_tick_login', group: 'p8_tick' },
  'dead-letter': { name: 'p8_dead_letter_login', group: 'p8_dead_letter' },
} as const;

export type ServingFunction = keyof typeof LOGINS;
export type FunctionKind = ServingFunction | 'migrate';
