import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command } from 'commander';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { COMMANDS } from '../../lib/cli/commands.ts';
import { loadAdapters } from '../../lib/config/adapters.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { runFixtures } from '../../lib/replay/gate.ts';
import { project } from '../support/cli.ts';

const ROOT = join(import.meta.dirname, '../..');
const PAGES = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];
const SCRIPTS = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).scripts;

const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const FENCE = /^ *```(.*)\n([\s\S]*?)^ *```$/gm;

const commands = new Map();
for (const [name, [, loadCommand]] of Object.values(COMMANDS).flatMap(Object.entries)) {
  const command = new Command(name).option('-c, --config <file>').option('-h, --help');
  (await loadCommand()).define(command);
  commands.set(
    name,
    [command, ...command.commands].flatMap(({ options }) => options.flatMap(({ short, long }) => [short, long])),
  );
}

/** The commands, options and npm scripts that a text names but that do not exist. */
function unknownIn(text) {
  const calls = [...text.replaceAll('\\\n', ' ').matchAll(/(?:^|[\s(`])tocsin ([a-z][a-z-]*)([^\n#|)`;&]*)/g)];
  const scripts = [...text.matchAll(/npm run ([\w:-]+)/g)].flatMap(([call, name]) => (SCRIPTS[name] ? [] : call));
  return scripts.concat(
    calls.flatMap(([, name, rest]) => {
      const options =
        rest
          .split(' -- ')[0]
          .replace(/'[^']*'|"[^"]*"/g, '')
          .match(/(?<= )--?[a-z][a-z-]*/g) ?? [];
      return commands.has(name)
        ? options.filter((option) => !commands.get(name).includes(option)).map((option) => `${name} ${option}`)
        : name;
    }),
  );
}

const CHECKS = {
  async yaml(text) {
    const { providers, destinations, extends: _, ...given } = load(text);
    await parseConfig({
      name: 'docs',
      mode: 'live',
      notify: ['ops'],
      ...given,
      providers: { prom: { type: 'prometheus', url: 'https://prom.example.com' }, ...providers },
      destinations: { ops: { type: 'webhook', url: { secret: 'ops-url' } }, ...destinations },
    });
  },
  async 'yaml fixture'(text) {
    const fixture = load(text);
    const folder = project();
    folder.write(
      'sample.yaml',
      typeof fixture.config === 'string' ? text.replace(fixture.config, join(ROOT, 'tocsin.yaml')) : text,
    );
    expect(await runFixtures([join(folder.cwd, 'sample.yaml')])).toMatchObject([{ problems: [], checked: true }]);
  },
  'yaml other': (text) => expect(load(text)).toBeTypeOf('object'),
  json: (text) => expect(JSON.parse(text)).toBeTypeOf('object'),
  sh(text) {
    execFileSync('bash', ['-n'], { input: text });
    expect(unknownIn(text)).toEqual([]);
  },
  js(text) {
    execFileSync(process.execPath, ['--check', '--input-type=module'], { input: text });
  },
  async 'js plugin'(text) {
    const folder = project();
    folder.write('plugin.mjs', text);
    const [all, own] = await Promise.all([loadAdapters([join(folder.cwd, 'plugin.mjs')]), loadAdapters([])]);
    expect(all.channels.size + all.providers.size).toBeGreaterThan(own.channels.size + own.providers.size);
  },
  ts(text) {
    const folder = project();
    const paths = { tocsin: ['lib/index.ts'], 'tocsin/client': ['lib/client/index.ts'] };
    const absolute = Object.entries(paths).map(([name, [path]]) => [name, [join(ROOT, path)]]);
    const compilerOptions = {
      paths: Object.fromEntries(absolute),
      rootDir: '/',
    };
    symlinkSync(join(ROOT, 'node_modules'), join(folder.cwd, 'node_modules'));
    folder.write('sample.mts', text);
    folder.write('tsconfig.json', { extends: join(ROOT, 'tsconfig.json'), compilerOptions, include: ['sample.mts'] });
    execFileSync(join(ROOT, 'node_modules/.bin/tsc'), ['-p', folder.cwd], { stdio: ['ignore', 2, 2] });
  },
};

/** Output, diagrams and other programs' files. They can still name a command wrongly. */
const UNPARSED = ['', 'text', 'console', 'ini', 'cron', 'crontab'];

function anchorsOf(page) {
  const headings =
    read(page)
      .replace(FENCE, '')
      .match(/^#+ .*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .replace(/^#+ /, '')
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

describe.each(PAGES)('%s', (page) => {
  for (const { 1: kind, 2: text, index } of read(page).matchAll(FENCE)) {
    if (UNPARSED.includes(kind)) continue;
    test(`the ${kind} sample on line ${read(page).slice(0, index).split('\n').length}`, () => CHECKS[kind](text));
  }

  test('names only commands and options that exist, and its links lead somewhere', () => {
    const prose = read(page).replace(FENCE, '');
    expect((prose.match(/`[^`\n]+`/g) ?? []).flatMap(unknownIn)).toEqual([]);
    const broken = [...prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test('the README lists every page', () => {
  expect(PAGES.slice(1).filter((page) => !read('README.md').includes(`](${page})`))).toEqual([]);
});
