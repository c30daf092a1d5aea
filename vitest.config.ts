import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // It installs from the registry, so `npm run test:package` runs it apart.
    exclude: ['test/package'],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    maxWorkers: 2,
    env: {
      AWS_ACCESS_KEY_ID: 'testing',
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
      // A client that a test forgot to point at its own server finds nothing here, and never reaches AWS.
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
    },
  },
});
