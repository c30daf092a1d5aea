import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Tocsin } from '../../lib/index.ts';
import { startMoto } from '../support/moto.ts';
import { lacks } from '../support/tools.ts';
import { folderWith, ROOT } from './folders.ts';
import { assemble, newStack, run, SMALL, WATCHED, withAws } from './support.ts';

const CDK = join(ROOT, 'node_modules/aws-cdk/bin/cdk');

const breach = (expected) => ({
  config: '../tocsin.yaml',
  start: '2027-03-01T10:00:00Z',
  until: '2027-03-01T10:08:00Z',
  timeline: [{ at: '2027-03-01T10:05:00Z', rule: 'slow', value: 3 }],
  expect: expected,
});

const PLUGIN = `export default ({ z }) => ({
  channels: [{
    type: 'queue',
    schema: z.strictObject({ arn: z.string() }),
    grants: ({ arn }) => [{ actions: ['sqs:SendMessage'], resources: [arn] }],
    send: async () => ({ result: 'delivered' }),
  }],
});`;

async function fromFile(files) {
  const stack = newStack();
  const folder = folderWith(files);
  await Tocsin.fromFile(stack, 'Tocsin', join(folder, 'tocsin.yaml'));
  return { folder, ...assemble(stack) };
}

describe("in a user's own app", () => {
  test('a fixture that fails stops the synth', async () => {
    const files = { 'tocsin.yaml': SMALL, 'fixtures/breach.yaml': breach([]) };
    await expect(fromFile(files)).rejects.toThrow(/breach\.yaml: .*opened/s);
  });

  test('a fixture that passes does not, and no path of this machine is deployed', async () => {
    const arn = 'arn:aws:sqs:us-east-1:123456789012:pages';
    const { folder, assetOf, permissionsOf } = await fromFile({
      'tocsin.yaml': { ...SMALL, plugins: ['my/queue.mjs'], destinations: { ops: { type: 'queue', arn } } },
      'my/queue.mjs': PLUGIN,
      'fixtures/breach.yaml': breach([{ type: 'opened', rule: 'slow' }]),
    });
    const text = readFileSync(join(assetOf('sender'), 'config.json'), 'utf8');
    expect(text).not.toContain(folder);
    expect(readFileSync(join(assetOf('sender'), JSON.parse(text).plugins[0]), 'utf8')).toBe(PLUGIN);
    expect(permissionsOf('sender')).toContainEqual({ action: 'sqs:SendMessage', resource: arn });
  });

  test.each([
    [{ ...SMALL, fixtures: [folderWith()] }, /fixtures: .*Tocsin\.fromFile/],
    [{ extends: join(folderWith({ 'a.yaml': { ...SMALL, fixtures: ['.'] } }), 'a.yaml') }, /Tocsin\.fromFile/],
    [{ ...SMALL, aws: undefined }, /aws: is needed to deploy/],
    [{ ...SMALL, rules: { slow: { ...SMALL.rules.slow, every: '10s' } } }, /rules\.slow\.every: is 10s/],
  ])('an inline configuration that cannot be checked or run is refused', (config, message) => {
    expect(() => new Tocsin(newStack(), 'Tocsin', { config })).toThrow(message);
  });
});

describe('the app', () => {
  const app = (config, env) =>
    run(process.execPath, [join(ROOT, 'bin/app.ts')], {
      cwd: folderWith({ 'other.yaml': config }),
      env: { CDK_OUTDIR: folderWith(), CDK_CONTEXT_JSON: '{"config":"other.yaml"}', ...env },
    });

  test.each([
    ['name: prod\nmode: live\nrulez: {}\n', {}, /^other\.yaml:3: .*rules/],
    [SMALL, { CDK_DEFAULT_ACCOUNT: WATCHED }, /watched_accounts/],
    [withAws({ account: '999999999999' }), { CDK_DEFAULT_ACCOUNT: '123456789012' }, /aws\.account is 999999999999/],
  ])('says what is wrong, with no stack trace', async (config, env, message) => {
    const { status, stderr } = await app(config, env);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect(status).toBe(2);
  });

  test('synthesizes the sample with no credentials', async () => {
    const out = folderWith();
    const env = { HOME: folderWith(), AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
    const result = await run(process.execPath, [CDK, 'synth', '--quiet', '--no-notices', '--output', out], { env });
    expect(result.status, result.stderr).toBe(0);
    expect(readdirSync(out)).toContain('tocsin-sample.template.json');
  });

  test.skipIf(lacks('moto_server'))('deploys to Moto', { timeout: 240_000 }, async () => {
    const moto = await startMoto();
    onTestFinished(moto.stop);
    // Moto reads the first number of 127.0.0.1 in a template's URL as a bucket's name.
    const endpoint = moto.url.replace('127.0.0.1', 'localhost');
    const env = { HOME: folderWith(), AWS_ENDPOINT_URL: endpoint, CDK_S3_FORCE_PATH_STYLE: 'true' };
    const cdk = async (args, cwd) => {
      const result = await run(process.execPath, [CDK, ...args, '--no-notices'], { env, cwd });
      expect(result.status, result.stderr).toBe(0);
    };
    await cdk(['bootstrap', 'aws://123456789012/us-east-1'], folderWith());
    await cdk(['deploy', '--require-approval', 'never', '--output', folderWith()]);

    const ssm = new SSMClient({ endpoint: moto.url });
    const { Parameter } = await ssm.send(new GetParameterCommand({ Name: '/tocsin/sample/stack' }));
    expect(JSON.parse(Parameter.Value).observer).toMatch(/Observer/);
  });
});
