import { defineConfig } from 'vitest/config';
import main from '../../vitest.config.ts';

export default defineConfig({
  test: { ...main.test, include: ['test/package/*.test.ts'], exclude: [], testTimeout: 180_000, hookTimeout: 600_000 },
});
