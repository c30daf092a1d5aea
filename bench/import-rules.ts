/**
 * Imports Prometheus rule files, and runs each imported query against a real Prometheus through the provider.
 * Usage: node bench/import-rules.ts FILE...
 */
import { builtInAdapters } from '../lib/config/adapters.ts';
import { importPrometheus, PROVIDER } from '../lib/config/import/prometheus.ts';
import { assemble } from '../lib/config/import/result.ts';
import { parseConfig } from '../lib/config/load.ts';
import { parseYaml, readText } from '../lib/config/yaml.ts';
import { floorTo, MINUTE, SECOND } from '../lib/domain/time.ts';
import { startPrometheus } from '../test/support/prometheus.ts';

const files = process.argv.slice(2).map((path) => ({ path, text: readText(path) }));
// Counted in the text, so that a rule which the importer overlooks still counts against it.
const written = files.flatMap(({ text }) => text.match(/^[ \t-]*alert:/gm) ?? []).length;

const server = await startPrometheus();
try {
  const conversion = importPrometheus(files, { interval: MINUTE, minInterval: SECOND });
  const providers = { [PROVIDER]: { type: 'prometheus', url: server.url } };
  const { yaml, skipped } = assemble(conversion, { name: 'bench', providers });
  for (const { origin, text } of skipped) {
    if (!text.startsWith('a recording rule')) console.log(`not imported: ${origin}: ${text}`);
  }

  const config = await parseConfig(parseYaml(yaml, 'tocsin.yaml')[0].value);
  const source = builtInAdapters().providers.get('prometheus').connect(config.providers[PROVIDER].settings, {});
  const rules = Object.values(config.rules);
  let ran = 0;
  for (const { name, queries, window, every: step } of rules) {
    const now = Date.now();
    const last = floorTo(now, step);
    const windows = { first: last - 4 * step, last, step, window };
    try {
      await source.read({
        ...windows,
        query: queries.value[0],
        field: 'value',
        now,
        signal: AbortSignal.timeout(MINUTE),
      });
      ran++;
    } catch (error) {
      console.log(`query error: ${name}: ${error.message}`);
    }
  }
  console.log(
    `${written} alerting rules, ${rules.length} imported, ${ran} ran: ${((100 * ran) / written).toFixed(1)}%`,
  );
} finally {
  await server.stop();
}
