// Builds the package into dist/. Given a folder, builds only the Lambda bundles, into that folder.
import { execSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');
const common = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20.20', logLevel: 'warning' };

/** Plugins are handed all of zod. A copy of their own, loaded on demand, lets the rest be shaken out of everything else. */
const zodForPlugins = {
  name: 'zod-for-plugins',
  setup: ({ onResolve, resolve }) =>
    onResolve({ filter: /^zod$/ }, ({ importer, resolveDir }) =>
      importer.endsWith('plugin-tools.ts') ? resolve('zod', { kind: 'require-call', resolveDir }) : undefined,
    ),
};

/** An ES module with its dependencies inside. What is imported on demand becomes a chunk that loads on demand. */
async function bundle(options) {
  const { metafile } = await build({
    ...common,
    format: 'esm',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    // The AWS SDK's ES modules can be shaken; its CommonJS cannot.
    mainFields: ['module', 'main'],
    banner: { js: "import{createRequire as __require_}from'node:module';const require=__require_(import.meta.url);" },
    legalComments: 'none',
    metafile: true,
    plugins: [zodForPlugins],
    ...options,
  });
  writeFileSync(join(options.outdir, 'THIRD-PARTY-LICENSES'), licensesOf(Object.keys(metafile.inputs)));
}

function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (file) => readFileSync(join(root, folder, file), 'utf8');
    const { name, version, license } = JSON.parse(read('package.json'));
    const files = readdirSync(join(root, folder)).filter((file) => /^(licen[sc]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map(read)].join('\n\n');
  });
  return notices.join('\n\n');
}

function buildHandlers(folder) {
  const builds = ['observer', 'sender', 'api'].map((name) =>
    bundle({
      entryPoints: { index: `lambdas/${name}.ts` },
      outdir: join(folder, name),
      outExtension: { '.js': '.mjs' },
      target: 'node24',
      minify: true,
    }),
  );
  return Promise.all(builds);
}

function buildCommandsAndConstructs() {
  const { peerDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return bundle({
    entryPoints: { tocsin: 'bin/tocsin.ts', app: 'bin/app.ts', index: 'lib/index.ts' },
    outdir: dist,
    // All in one folder, so that any of them finds handlers/ beside itself.
    chunkNames: '[name]-[hash]',
    external: Object.keys(peerDependencies),
    // The SDK warns that its later releases will need a newer Node, which does not concern the one that is bundled.
    define: { 'process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED': '"true"' },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 160,
  });
}

async function buildClient() {
  for (const [format, type] of Object.entries({ esm: 'module', cjs: 'commonjs' })) {
    const outdir = join(dist, 'client', format);
    await build({ ...common, entryPoints: ['lib/client/index.ts'], outdir, format });
    cpSync(join(dist, 'types/client'), outdir, { recursive: true });
    // This tells both Node and TypeScript which kind of module the folder holds.
    writeFileSync(join(outdir, 'package.json'), JSON.stringify({ type }));
  }
}

const [handlersFolder] = process.argv.slice(2);
if (handlersFolder) {
  await buildHandlers(handlersFolder);
} else {
  rmSync(dist, { recursive: true, force: true });
  execSync('npm exec --no -- tsc -p tsconfig.build.json', { cwd: root, stdio: ['ignore', 2, 2] });
  await Promise.all([buildHandlers(join(dist, 'handlers')), buildCommandsAndConstructs(), buildClient()]);
}
