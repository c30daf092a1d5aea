import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { builtInAdapters } from '../config/adapters.ts';
import { editorSchema } from '../config/json-schema.ts';
import { STARTER_CONFIG, STARTER_GITIGNORE, starterFixture } from '../config/starter.ts';
import { InputError } from '../domain/errors.ts';
import { paint, print } from './output.ts';

const CDK = ['aws-cdk', 'aws-cdk-lib', 'constructs'] as const;

const EXAMPLES = `
It overwrites nothing.

Examples:
  tocsin init             start in this folder
  tocsin init monitoring  start in a new one`;

export function define(command: Command): void {
  command
    .argument('[dir]', 'the folder to start in; by default, that of -c')
    .addHelpText('after', EXAMPLES)
    .action((dir: string | undefined, { config }: { config: string }) =>
      init(dir ?? dirname(config), basename(config)),
    );
}

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

async function init(folder: string, configFile: string): Promise<void> {
  const isDefault = configFile === 'tocsin.yaml';
  const isNew = await create(join(folder, configFile), STARTER_CONFIG);
  // The fixture is about the sample rule: beside someone's own rules it would fail, and block their deploys.
  if (isNew) await create(join(folder, 'fixtures', 'request-failures.yaml'), starterFixture(configFile));
  await create(join(folder, 'tocsin.schema.json'), json(editorSchema(builtInAdapters())));
  await create(
    join(folder, 'cdk.json'),
    // Without --no, npx would fetch whatever the registry has under that name.
    json({ app: 'npx --no tocsin-app', context: isDefault ? undefined : { config: configFile } }),
  );
  await create(join(folder, '.gitignore'), STARTER_GITIGNORE);
  const dependencies = Object.fromEntries(CDK.map((name) => [name, manifest.devDependencies[name]]));
  await create(join(folder, 'package.json'), json({ private: true, dependencies }));

  if (isNew)
    print('\nThe project starts in shadow mode: it records incidents and notifies nobody until you set mode: live.');
  const flag = isDefault ? '' : ` -c ${configFile}`;
  print(`\nNext${folder === '.' ? '' : `, in ${folder}`}:`);
  const missing: string[] = CDK.filter((name) => !isInstalled(name, resolve(folder)));
  if (!isInstalled('tocsin', resolve(folder))) missing.push("<Tocsin's tarball or git URL>");
  const steps = [
    ...(missing.length > 0 ? [`npm install ${missing.join(' ')}`] : []),
    `Put your own provider, rules and jobs in ${configFile}, and a timeline of them in fixtures/`,
    `npx tocsin check${flag} && npx tocsin test${flag}`,
    `npx tocsin serve${flag} to run it here, or npx cdk deploy to run it on AWS`,
  ];
  for (const [index, step] of steps.entries()) print(`  ${index + 1}. ${step}`);
}

function isInstalled(name: string, folder: string): boolean {
  const parent = dirname(folder);
  return existsSync(join(folder, 'node_modules', name)) || (parent !== folder && isInstalled(name, parent));
}

/** Says whether it wrote the file: one that is there already is kept. */
async function create(path: string, text: string): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text, { flag: 'wx' });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST' || syscall !== 'open')
      throw new InputError(`${path} cannot be written (${code}); choose another folder`);
    print(paint('dim', 'kept   '), path);
    return false;
  }
  print(paint('green', 'created'), path);
  return true;
}
