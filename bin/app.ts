#!/usr/bin/env node
import { App, Stack } from 'aws-cdk-lib';
import { Release } from '../lib/cdk/release.ts';
import { Tocsin } from '../lib/cdk/tocsin.ts';
import { printError } from '../lib/cli/output.ts';
import { InputError } from '../lib/domain/errors.ts';

try {
  const app = new App();
  const release = await Release.fromFile(String(app.node.tryGetContext('config') ?? 'tocsin.yaml'));
  const stack = new Stack(app, `tocsin-${release.config.name}`, {
    description: 'Tocsin: watches metrics and scheduled jobs',
    // The account of the credentials comes first, so that the construct sees a wrong one and refuses it.
    env: { account: process.env.CDK_DEFAULT_ACCOUNT ?? release.aws.account, region: release.aws.region },
  });
  // The CDK leaves the id "Default" out of logical ids, so the outputs get plain names.
  new Tocsin(stack, 'Default', { config: release });
  app.synth();
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  printError(error.message);
  process.exitCode = 2;
}
