import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { DeleteTableCommand, DynamoDBClient, paginateListTables } from '@aws-sdk/client-dynamodb';
import { DeleteParameterCommand, paginateGetParametersByPath, SSMClient } from '@aws-sdk/client-ssm';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { configFor, runScenario } from './scenario.ts';

const USAGE = `Usage: npm run test:aws -- ACCOUNT REGION

Deploys two throwaway stacks into that bootstrapped account and region with your AWS credentials, drives a breach,
a missed run and the kill switch, and removes both stacks, the table and the parameters.`;

const [account = '', region] = process.argv.slice(2);
if (!/^\d{12}$/.test(account) || !region) refuse(USAGE);
const { Account } = await new STSClient({ region })
  .send(new GetCallerIdentityCommand())
  .catch((error) => refuse(`Your AWS credentials do not work: ${error.message}`));
if (Account !== account) refuse(`Your AWS credentials are for ${Account}, not ${account}.`);

const ROOT = join(import.meta.dirname, '../..');
const folder = mkdtempSync(join(tmpdir(), 'tocsin-live-'));
const name = `live-${randomBytes(4).toString('hex')}`;
const token = randomBytes(16).toString('hex');
const APPS = {
  witness: ['test/aws/witness-app.ts', { name, account, region, token }],
  tocsin: ['bin/app.ts', { config: 'tocsin.yaml' }],
};

function refuse(message) {
  console.error(message);
  process.exit(2);
}

async function node(script, args, input = '') {
  const options = { cwd: folder, env: { ...process.env, AWS_REGION: region } };
  const running = promisify(execFile)(process.execPath, [join(ROOT, script), ...args], options);
  running.child.stdin.end(input);
  return (await running).stdout;
}

function cdk(which, ...args) {
  const [app, context] = APPS[which];
  const flags = Object.entries(context).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
  return node('node_modules/aws-cdk/bin/cdk', [...args, '--app', `node "${join(ROOT, app)}"`, ...flags]);
}

/** What undoes each step that was begun, the last step first. */
const undo = [];

async function deploy(which) {
  console.log(`Deploying the stack ${which}-${name}`);
  undo.unshift([`the stack ${which}-${name}`, () => cdk(which, 'destroy', '--force')]);
  await cdk(which, 'deploy', '--require-approval', 'never', '--outputs-file', 'outputs.json');
  return JSON.parse(readFileSync(join(folder, 'outputs.json'), 'utf8'))[`${which}-${name}`].Url;
}

/** Found by its name, since a deploy that fails has no outputs and still retains its table. */
async function removeTable() {
  const client = new DynamoDBClient({ region });
  for await (const { TableNames } of paginateListTables({ client }, {})) {
    for (const TableName of TableNames.filter((each) => each.startsWith(`tocsin-${name}-`))) {
      await client.send(new DeleteTableCommand({ TableName }));
    }
  }
}

async function removeParameters() {
  const client = new SSMClient({ region });
  const found = [];
  for await (const page of paginateGetParametersByPath({ client }, { Path: `/tocsin/${name}`, Recursive: true })) {
    found.push(...page.Parameters);
  }
  for (const { Name } of found) await client.send(new DeleteParameterCommand({ Name }));
}

function fail(what, error) {
  console.error(`${what}: ${error.message}`);
  process.exitCode = 1;
}

const interrupted = new AbortController();
process.once('SIGINT', () => interrupted.abort());
try {
  const witness = (await deploy('witness')) + token;
  const config = { ...configFor(name, witness, 60), aws: { watched_accounts: [], account, region } };
  writeFileSync(join(folder, 'tocsin.yaml'), JSON.stringify(config));
  undo.unshift([`the table tocsin-${name}-*`, removeTable], [`the parameters /tocsin/${name}/*`, removeParameters]);
  const url = await deploy('tocsin');
  await node('bin/tocsin.ts', ['secret', 'set', 'ops-url', '--aws'], `${witness}/hook`);
  const tocsin = (...args) => node('bin/tocsin.ts', [...args, '--aws']);
  await runScenario({ tocsin, url, witness, beat: 60, say: console.log, signal: interrupted.signal });
  console.log('The live check passed.');
} catch (error) {
  fail('The live check failed', error);
}
for (const [what, remove] of undo) {
  console.log(`Removing ${what}`);
  await remove().catch((error) => fail(`Remove ${what} by hand`, error));
}
rmSync(folder, { recursive: true, force: true });
