import { parseArgs } from 'node:util';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: 'boolean' },
    help: { type: 'boolean' },
    rounds: { type: 'string' },
    seconds: { type: 'string' },
    'soak-seconds': { type: 'string' },
    profile: { type: 'string' },
    alone: { type: 'boolean' },
  },
});

function positive(flag: 'rounds' | 'seconds' | 'soak-seconds', usual: number, quick: number): number {
  const value = Number(values[flag] ?? (values.quick ? quick : usual));
  if (!(value > 0 && Number.isFinite(value))) throw new Error(`--${flag} must be a positive number`);
  return value;
}

export const options = {
  ...values,
  names: positionals,
  rounds: positive('rounds', 5, 1),
  seconds: positive('seconds', 2, 0.2),
  soakSeconds: positive('soak-seconds', 600, 4),
};

export const FLAGS = `--quick           tiny sizes, to see that it works
--rounds N        rounds of each comparison (5)
--seconds N       the length of one sample (2)
--soak-seconds N  the length of the soak (600)
--alone           leave the peers out
--profile FOLDER  write a CPU profile of this product's process there`;
