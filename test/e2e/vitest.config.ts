import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/e2e/*.e2e.ts'],
    // It shows why a case was left out.
    reporters: ['verbose'],
    // A message takes five deliveries to become a dead letter.
    testTimeout: 600_000,
    hookTimeout: 120_000,
  },
});
