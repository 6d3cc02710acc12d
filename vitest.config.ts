import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    // Tests spend much of their time waiting, so two cores can take two files.
    maxWorkers: Math.min(Math.max(2, availableParallelism() - 1), 6),
    // These only end a test that hangs: starting an embedded Postgres on a busy machine takes many seconds.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
  },
});
