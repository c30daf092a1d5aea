export function quantile(values, share) {
  if (values.length === 0) throw new Error('nothing was measured');
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  return (sorted[Math.floor(place)] + sorted[Math.ceil(place)]) / 2;
}

export const median = (values) => quantile(values, 0.5);

/** The results of `count` runs of `work`, one after another. */
export async function repeat(count, work) {
  const results = [];
  for (let run = 0; run < count; run++) results.push(await work(run));
  return results;
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export const whole = (value) => Math.round(value).toLocaleString('en-US');
export const megabytes = (value) => `${whole(value)} MB`;

export function time(ms) {
  if (Number.isNaN(ms)) return 'not measured';
  if (ms >= 1000) return `${(ms / 1000).toFixed(2)} s`;
  return `${ms < 10 ? ms.toFixed(1) : whole(ms)} ms`;
}

export function markdown(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => String(cell).replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

/** Undefined where the peer was not measured. */
export const isHalf = (own, peer) => (Number.isNaN(peer) ? undefined : own <= peer / 2);

/** A row of the main table. `met` is whether the measured figure reaches the target. */
export function result(work, { tocsin, peers = '', target, met }) {
  const verdict = met === undefined ? 'unknown' : met ? 'yes' : '**no**';
  return { table: 'targets', cells: [work, tocsin, peers, target, verdict] };
}

/** A row of the table of things that have no target. */
export function timing(work, small, large) {
  return { table: 'others', cells: [work, small, large] };
}
